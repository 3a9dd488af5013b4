// Model-labelled. The limit gets a default and then its real value, and either would do. But under pso the reader can miss both writes, and divides by the zero from before.
// flags: --memory-model pso
// expect: default spec-violated
// expect: ready k-witness-harmless
#include <pthread.h>

static volatile int limit, is_ready;
static int share;

static void *configure(void *arg) {
    limit = 10; // race:default
    limit = 20;
    is_ready = 1; // race:ready
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, configure, NULL);
    while (!is_ready) { // race:ready
    }
    share = 100 / limit; // race:default
    pthread_join(thread, NULL);
    return 0;
}
