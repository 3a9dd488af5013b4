// Model-labelled. The race on `ready` does harm only if the worker, much later, also wins a properly locked turn.
// expect: ready spec-violated
#include <assert.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int ready, taken;

static void *work(void *unused) {
    int was_ready = ready; // race:ready
    for (volatile int i = 0; i < 1000000; i++) {}
    pthread_mutex_lock(&lock);
    if (!taken)
        assert(was_ready);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(void) {
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    ready = 1; // race:ready
    pthread_mutex_lock(&lock);
    taken = 1;
    pthread_mutex_unlock(&lock);
    pthread_join(worker, NULL);
    return 0;
}
