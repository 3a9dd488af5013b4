// Model-labelled. A ring with one producer and one consumer. If the producer publishes its index with a relaxed store, the consumer can read a slot before it is filled.
// flags: --memory-model c11
// expect: none
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#ifdef WEAKENED
#define PUBLISH memory_order_relaxed
#else
#define PUBLISH memory_order_release
#endif

enum { CAPACITY = 2, ITEMS = 4 };

static int slots[CAPACITY];
static atomic_uint produced, consumed;

static void push(int item) {
    unsigned own = atomic_load_explicit(&produced, memory_order_relaxed);
    while (own - atomic_load_explicit(&consumed, memory_order_acquire) == CAPACITY)
        sched_yield();
    slots[own % CAPACITY] = item;
    atomic_store_explicit(&produced, own + 1, PUBLISH);
}

static int pop(void) {
    unsigned own = atomic_load_explicit(&consumed, memory_order_relaxed);
    while (atomic_load_explicit(&produced, memory_order_acquire) == own)
        sched_yield();
    int item = slots[own % CAPACITY];
    atomic_store_explicit(&consumed, own + 1, memory_order_release);
    return item;
}

static void *consumer(void *arg) {
    for (int item = 1; item <= ITEMS; item++)
        assert(pop() == item);
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, consumer, NULL);
    for (int item = 1; item <= ITEMS; item++)
        push(item);
    pthread_join(thread, NULL);
    return 0;
}
