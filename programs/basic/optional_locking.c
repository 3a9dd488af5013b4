// Model-labelled. The switch that turns locking on is read at the start and again at the end of an operation. If it flips in between, an error-checking mutex refuses the unlock and the program aborts.
// expect: threaded spec-violated
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock;
static int threaded;
static int inserted;

static void *insert(void *arg) {
    if (threaded) // race:threaded
        pthread_mutex_lock(&lock);
    inserted++;
    if (threaded && pthread_mutex_unlock(&lock) == EPERM) // race:threaded
        abort();
    return NULL;
}

int main(void) {
    pthread_mutexattr_t attr;
    pthread_mutexattr_init(&attr);
    pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&lock, &attr);

    pthread_t t;
    pthread_create(&t, NULL, insert, NULL);
    threaded = 1; // race:threaded
    pthread_join(t, NULL);
    printf("inserted %d\n", inserted);
    return 0;
}
