// Model-labelled. A timed wait for the flush can expire, and main then reads the progress while it still changes. The number goes to stderr; stdout is always the same.
// expect: flushed output-differs
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static sem_t done;
static int flushed;

static void *flusher(void *arg) {
    for (int i = 0; i < 3; i++) {
        usleep(600000);
        flushed++; // race:flushed
    }
    sem_post(&done);
    return NULL;
}

int main(void) {
    pthread_t t;
    struct timespec deadline;
    sem_init(&done, 0, 0);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 1;
    pthread_create(&t, NULL, flusher, NULL);
    if (sem_timedwait(&done, &deadline) != 0)
        fprintf(stderr, "slow disk: %d of 3 flushed\n", flushed); // race:flushed
    pthread_join(t, NULL);
    puts("flushed");
    return 0;
}
