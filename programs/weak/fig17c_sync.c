// Model-labelled. Portend+'s sync, reading the flag first. Main reads after the barrier, so only the two writes of the same value race.
// flags: --memory-model weak
// expect: x k-witness-harmless
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

static volatile int globalx, globaly;
static pthread_barrier_t barrier;

static void *work0(void *arg) {
    globalx = 2; // race:x
    globaly = 1;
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
    pthread_barrier_wait(&barrier);
    int y = globaly;
    int x = globalx;
    printf("%d,%d\n", x, y);
    pthread_join(t0, NULL);
    pthread_join(t1, NULL);
    return 0;
}
