// Model-labelled. The worker sees that the pool is open, and then main closes and frees it. Only private work comes first.
// expect: result spec-violated
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int closed;
static unsigned *result;

static void *work(void *unused) {
    unsigned hash = 1;
    for (int i = 0; i < 1000000; i++)
        hash = hash * 31 + i;
    pthread_mutex_lock(&lock);
    int is_closed = closed;
    pthread_mutex_unlock(&lock);
    if (!is_closed)
        *result = hash; // race:result
    return unused;
}

int main(void) {
    pthread_t worker;
    result = malloc(sizeof *result);
    pthread_create(&worker, NULL, work, NULL);
    pthread_mutex_lock(&lock);
    closed = 1;
    pthread_mutex_unlock(&lock);
    free(result); // race:result
    pthread_join(worker, NULL);
    return 0;
}
