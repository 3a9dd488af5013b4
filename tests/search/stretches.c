// Long computations of many shapes, between accesses whose values depend on the schedule.
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned shared;
// Both threads' rows lie in one page.
static unsigned rows[2][32];

static unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static unsigned through_locals(unsigned seed) {
    unsigned buffer[16], copy[16];
    memset(buffer, seed, sizeof buffer);
    memcpy(copy, buffer, sizeof copy);
    return copy[seed % 16] + (unsigned)sqrt(seed);
}

// Its loop ends at an event, with a frame and a local that the caller's loop did not start with.
static unsigned sometimes_locking(unsigned round) {
    volatile unsigned kept[4] = {round, round + 1};
    if (round % 4000 == 3999) {
        pthread_mutex_lock(&lock);
        shared++;
        pthread_mutex_unlock(&lock);
    }
    return kept[round % 2];
}

static void *work(void *argument) {
    unsigned *row = rows[(long)argument], seen = shared, hash = 1;
    for (unsigned i = 0; i < 40000; i++) hash = hash * 31 + i;
    shared = seen + 1;
    for (volatile unsigned i = 0; i < 30000; i++) {}
    for (unsigned pass = 0; pass < 600; pass++)
        for (unsigned i = 0; i < 32; i++) row[i] += row[(i + 7) % 32] ^ pass;
    seen += shared;
    hash += fibonacci(21);
    for (unsigned i = 0; i < 3000; i++) hash += through_locals(i);
    for (unsigned i = 0; i < 9000; i++) hash += sometimes_locking(i);
    // These two do depend on the schedule: through a slot, and through memory.
    for (unsigned i = 0; i < 2000; i++) seen = seen * 3 + i;
    row[0] = shared;
    for (unsigned i = 0; i < 2000; i++) hash += row[i % 32];
    printf("%u %u\n", hash, seen);
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    for (long n = 0; n < 2; n++) pthread_create(threads + n, NULL, work, (void *)n);
    for (long n = 0; n < 2; n++) pthread_join(threads[n], NULL);
}
