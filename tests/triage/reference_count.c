// Model-labelled. The races of the decrement mask that of the two increments: either order of those
// can end in a use after free.
#include <pthread.h>
#include <stdlib.h>

struct shared { long count; int value; } *shared;

void *serve(void *unused) {
    shared->count++;
    int value = shared->value;
    shared->count--;
    if (shared->count == 0) free(shared);
    return 0;
}

int main(void) {
    shared = calloc(1, sizeof *shared);
    shared->count = 1;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, serve, 0);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
    return shared->value;
}
