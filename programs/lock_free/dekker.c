// Model-labelled. Dekker's lock, with a seq_cst fence between raising one flag and reading the other. With an acq_rel fence both threads can read a lowered flag and enter.
// flags: --memory-model c11
// expect: none
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#ifdef WEAKENED
#define ENTRY_FENCE memory_order_acq_rel
#else
#define ENTRY_FENCE memory_order_seq_cst
#endif

static atomic_bool wants[2];
static atomic_int turn;
static int entries;

static void raise_flag(int self) {
    atomic_store_explicit(&wants[self], true, memory_order_relaxed);
    atomic_thread_fence(ENTRY_FENCE);
}

static void lock(int self) {
    raise_flag(self);
    while (atomic_load_explicit(&wants[1 - self], memory_order_relaxed)) {
        if (atomic_load_explicit(&turn, memory_order_relaxed) != self) {
            atomic_store_explicit(&wants[self], false, memory_order_relaxed);
            while (atomic_load_explicit(&turn, memory_order_relaxed) != self)
                sched_yield();
            raise_flag(self);
        }
    }
    atomic_thread_fence(memory_order_acquire);
}

static void unlock(int self) {
    atomic_store_explicit(&turn, 1 - self, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&wants[self], false, memory_order_relaxed);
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
