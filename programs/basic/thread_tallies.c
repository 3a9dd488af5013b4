// Model-labelled. Six threads count into buffers of their own, and a key's destructor adds each to the total without a lock. A lost addition fails the final assertion.
// expect: total spec-violated
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#define THREADS 6
#define EVENTS 10

static pthread_key_t tally_key;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static long total;

static void merge_tally(void *tally) {
    total += *(long *)tally; // race:total
    free(tally);
}

static void make_key(void) {
    pthread_key_create(&tally_key, merge_tally);
}

static void *worker(void *arg) {
    pthread_once(&key_once, make_key);
    pthread_setspecific(tally_key, calloc(1, sizeof(long)));
    for (int i = 0; i < EVENTS; i++)
        ++*(long *)pthread_getspecific(tally_key);
    return NULL;
}

int main(void) {
    pthread_t t[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&t[i], NULL, worker, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(t[i], NULL);
    assert(total == THREADS * EVENTS);
    return 0;
}
