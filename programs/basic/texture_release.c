// Model-labelled. The count is decremented atomically but then tested with a plain load. Both holders can see zero and free the pixels twice.
// expect: holders spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct texture {
    int holders;
    unsigned char *pixels;
};

static void release(struct texture *texture) {
    __atomic_fetch_sub(&texture->holders, 1, __ATOMIC_ACQ_REL); // race:holders
    if (texture->holders == 0) // race:holders
        free(texture->pixels); // race:holders
}

static void *renderer(void *arg) {
    release(arg);
    return NULL;
}

int main(void) {
    struct texture texture = {2, malloc(64)};
    pthread_t t;
    pthread_create(&t, NULL, renderer, &texture);
    release(&texture);
    pthread_join(t, NULL);
    puts("texture released");
    return 0;
}
