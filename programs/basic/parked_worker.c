// Model-labelled. The worker looks for work and only then says that it is parked. A submission between the two posts no wake-up, and the worker waits on the semaphore for ever.
// expect: pending spec-violated
// expect: parked spec-violated
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

static sem_t doorbell;
static int pending;
static int parked;

static void *worker(void *arg) {
    if (!pending) { // race:pending
        parked = 1; // race:parked
        sem_wait(&doorbell);
    }
    puts("job done");
    return NULL;
}

static void submit(void) {
    pending = 1; // race:pending
    if (parked) // race:parked
        sem_post(&doorbell);
}

int main(void) {
    pthread_t t;
    sem_init(&doorbell, 0, 0);
    pthread_create(&t, NULL, worker, NULL);
    usleep(1000);
    submit();
    pthread_join(t, NULL);
    return 0;
}
