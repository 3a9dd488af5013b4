// Model-labelled. Detached workers fill their own slots and count down under a mutex. Main waits with a deadline, but only leaves the loop when the count is zero.
// expect: none
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define WORKERS 3

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int remaining = WORKERS;
static int results[WORKERS];

static void *worker(void *arg) {
    int id = (int)(intptr_t)arg;
    pthread_detach(pthread_self());
    results[id] = (id + 1) * 11;
    pthread_mutex_lock(&lock);
    remaining--;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    for (intptr_t i = 0; i < WORKERS; i++) {
        pthread_t t;
        pthread_create(&t, NULL, worker, (void *)i);
    }
    pthread_mutex_lock(&lock);
    while (remaining > 0) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += 1;
        pthread_cond_timedwait(&changed, &lock, &deadline);
    }
    pthread_mutex_unlock(&lock);
    printf("%d %d %d\n", results[0], results[1], results[2]);
    return 0;
}
