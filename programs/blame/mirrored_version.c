// Model-labelled. The two races mask each other: either order of one can fail or pass, depending on the other. With the rest of the schedule fixed, each alone decides the assertion.
// expect: header spec-violated
// expect: trailer spec-violated
#include <assert.h>
#include <pthread.h>

static int header_version = 1;
static int trailer_version = 1;

static void *upgrade(void *arg) {
    header_version = 2; // race:header
    trailer_version = 2; // race:trailer
    return NULL;
}

static void *verify(void *arg) {
    int header = header_version; // race:header
    int trailer = trailer_version; // race:trailer
    assert(header == trailer);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, upgrade, NULL);
    pthread_create(&b, NULL, verify, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    return 0;
}
