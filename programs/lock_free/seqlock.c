// Model-labelled. A sequence lock over two words. Without the reader's acquire fence it can see a new word and still the old sequence number, and accept a torn pair.
// flags: --memory-model c11
// expect: none
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#ifdef WEAKENED
#define READ_FENCE memory_order_relaxed
#else
#define READ_FENCE memory_order_acquire
#endif

static atomic_uint sequence;
static atomic_int low, high;

static void publish(int value) {
    unsigned before = atomic_load_explicit(&sequence, memory_order_relaxed);
    atomic_store_explicit(&sequence, before + 1, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&low, value, memory_order_relaxed);
    atomic_store_explicit(&high, value, memory_order_relaxed);
    atomic_store_explicit(&sequence, before + 2, memory_order_release);
}

static void *reader(void *arg) {
    for (;;) {
        unsigned before = atomic_load_explicit(&sequence, memory_order_acquire);
        int first = atomic_load_explicit(&low, memory_order_relaxed);
        int second = atomic_load_explicit(&high, memory_order_relaxed);
        atomic_thread_fence(READ_FENCE);
        if (before % 2 == 0 && atomic_load_explicit(&sequence, memory_order_relaxed) == before) {
            assert(first == second);
            return NULL;
        }
    }
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, reader, NULL);
    publish(1);
    publish(2);
    pthread_join(thread, NULL);
    return 0;
}
