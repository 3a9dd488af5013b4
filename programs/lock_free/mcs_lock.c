// Model-labelled. An MCS queue lock. If a waiter links its node with a relaxed store, the holder's hand-over can take effect before the waiter's own store to its flag, and the waiter never wakes.
// flags: --memory-model c11
// expect: none
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#ifdef WEAKENED
#define LINK memory_order_relaxed
#else
#define LINK memory_order_release
#endif

struct node {
    struct node *_Atomic next;
    atomic_bool waiting;
};

static struct node nodes[2];
static struct node *_Atomic tail;
static int entries;

static void lock(struct node *own) {
    atomic_store_explicit(&own->next, NULL, memory_order_relaxed);
    struct node *ahead = atomic_exchange_explicit(&tail, own, memory_order_acq_rel);
    if (!ahead)
        return;
    atomic_store_explicit(&own->waiting, true, memory_order_relaxed);
    atomic_store_explicit(&ahead->next, own, LINK);
    while (atomic_load_explicit(&own->waiting, memory_order_acquire))
        sched_yield();
}

static void unlock(struct node *own) {
    struct node *next = own;
    if (atomic_compare_exchange_strong_explicit(&tail, &next, NULL, memory_order_release, memory_order_relaxed))
        return;
    while (!(next = atomic_load_explicit(&own->next, memory_order_acquire)))
        sched_yield();
    atomic_store_explicit(&next->waiting, false, memory_order_release);
}

static void *worker(void *self) {
    for (int round = 0; round < 2; round++) {
        lock(&nodes[(long)self]);
        entries++;
        unlock(&nodes[(long)self]);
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
