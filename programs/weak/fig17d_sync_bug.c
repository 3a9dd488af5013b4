// Model-labelled. Portend+'s sync-bug, reading the flag first. The barrier comes too late to order anything, so under weak main can see the flag and miss both writes of globalx; it would not fail if that read came before the flag is set.
// flags: --memory-model weak
// expect: x spec-violated
// expect: y spec-violated
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

static volatile int globalx, globaly;
static pthread_barrier_t barrier;

static void *work0(void *arg) {
    globalx = 2; // race:x
    globaly = 1; // race:y
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void *work1(void *arg) {
    globalx = 2; // race:x
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(void) {
    pthread_t t0, t1;
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_create(&t0, NULL, work0, NULL);
    pthread_create(&t1, NULL, work1, NULL);
    int y = globaly; // race:y
    int x = globalx; // race:x
    assert(!(y == 1 && x == 0));
    pthread_barrier_wait(&barrier);
    pthread_join(t0, NULL);
    pthread_join(t1, NULL);
    return 0;
}
