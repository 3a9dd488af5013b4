// A spin lock, a count of references and a total. Only `add_carelessly` races.
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int busy;
static long total;

__attribute__((noinline)) static void lock(atomic_int *own) {
    while (atomic_exchange_explicit(own, 1, memory_order_acquire))
        while (atomic_load_explicit(own, memory_order_relaxed)) {}
}

__attribute__((noinline)) static void unlock(atomic_int *own) {
    atomic_store_explicit(own, 0, memory_order_release);
}

void add_carelessly(long amount) { total += amount; }

void add(long amount) {
    lock(&busy);
    add_carelessly(amount);
    unlock(&busy);
}

long sum(void) { return total; }

void drop(atomic_int *references) {
    if (atomic_fetch_sub(references, 1) == 1)
        free(references);
}

// A plain store, which can undo another thread's increment.
void reset(int *count) { *count = 0; }
void count_up(int *count) { __sync_fetch_and_add(count, 1); }
