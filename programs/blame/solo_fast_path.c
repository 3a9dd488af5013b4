// Model-labelled. A worker that sees the "solo" switch skips the lock. Only that order exposes the second race, on the counter, whose lost update is printed.
// expect: solo output-differs
// expect: issued output-differs
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int solo;
static int issued;

static void *worker(void *arg) {
    if (solo) { // race:solo
        issued++; // race:issued
    } else {
        pthread_mutex_lock(&lock);
        issued++;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, worker, NULL);
    usleep(1000);
    solo = 1; // race:solo
    pthread_mutex_lock(&lock);
    issued++; // race:issued
    pthread_mutex_unlock(&lock);
    pthread_join(t, NULL);
    printf("issued %d\n", issued);
    return 0;
}
