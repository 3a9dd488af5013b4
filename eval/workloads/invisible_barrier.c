// The barrier that ThreadSanitizer's tests use to force an order without synchronising.
// Relaxed atomics make threads wait for each other, and order none of their other accesses.
#include <stdatomic.h>
#include <unistd.h>

// The low bits of a barrier hold its size, and the others count every arrival so far.
enum { SIZE_BITS = 10 };

void __tsan_testonly_barrier_init(atomic_uint *barrier, unsigned size) {
    atomic_store_explicit(barrier, size, memory_order_relaxed);
}

void __tsan_testonly_barrier_wait(atomic_uint *barrier) {
    unsigned before = atomic_fetch_add_explicit(barrier, 1 << SIZE_BITS, memory_order_relaxed);
    unsigned size = before % (1 << SIZE_BITS);
    unsigned round = (before >> SIZE_BITS) / size;
    while ((atomic_load_explicit(barrier, memory_order_relaxed) >> SIZE_BITS) / size == round)
        usleep(100);
}
