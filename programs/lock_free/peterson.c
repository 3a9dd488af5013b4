// Model-labelled. Peterson's lock. If the store that gives way is only a release, it need not come before the reads that follow, and both threads can enter.
// flags: --memory-model c11
// expect: none
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#ifdef WEAKENED
#define GIVE_WAY memory_order_release
#else
#define GIVE_WAY memory_order_seq_cst
#endif

static atomic_bool wants[2];
static atomic_int victim;
static int entries;

static void lock(int self) {
    atomic_store(&wants[self], true);
    atomic_store_explicit(&victim, self, GIVE_WAY);
    while (atomic_load(&wants[1 - self]) && atomic_load(&victim) == self)
        sched_yield();
}

static void unlock(int self) {
    atomic_store_explicit(&wants[self], false, memory_order_release);
}

static void *worker(void *self) {
    for (int round = 0; round < 2; round++) {
        lock((long)self);
        entries++;
        unlock((long)self);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, worker, (void *)i);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    assert(entries == 4);
    return 0;
}
