// Model-labelled. Barrier-stepped force sums. A parent waits for its child's moment on a flag. A stale start makes a timing negative until it is overwritten, which only the invariant sees.
// flags: --memory-model sc --invariant timings_are_positive
// expect: moment single-ordering
// expect: summed k-witness-harmless
// expect: start spec-violated
// expect: timing k-witness-harmless
#include <pthread.h>
#include <stdio.h>

enum { STEPS = 2 };

static pthread_barrier_t barrier;
static double positions[2] = {-1, 3}, child_moment, total_moment;
static volatile int summed_step;
static int start, timing;

int timings_are_positive(void) { return timing >= 0; }

static void *child(void *unused) {
    for (int step = 1; step <= STEPS; step++) {
        child_moment = 2 * positions[1]; // race:moment
        summed_step = step; // race:summed
        pthread_barrier_wait(&barrier);
        positions[1] -= total_moment / 8;
        pthread_barrier_wait(&barrier);
    }
    start = 10 * STEPS + 5; // race:start
    timing = 0; // race:timing
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, child, NULL);
    for (int step = 1; step <= STEPS; step++) {
        while (summed_step < step) {} // race:summed
        total_moment = positions[0] + child_moment; // race:moment
        pthread_barrier_wait(&barrier);
        positions[0] += total_moment / 8;
        pthread_barrier_wait(&barrier);
    }
    int elapsed = 10 * STEPS - start; // race:start
    timing = elapsed; // race:timing
    timing = 0; // race:timing
    pthread_join(thread, NULL);
    printf("%.4f %.4f\n", positions[0], positions[1]);
}
