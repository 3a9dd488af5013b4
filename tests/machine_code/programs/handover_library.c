// Atomics that gcc compiles to plain moves. Only `publish_early` races.
#include <stdatomic.h>

struct box {
    atomic_int ready, hits, next_ticket, serving;
    int value, total;
};

void publish(struct box *box, int value) {
    box->value = value;
    atomic_store_explicit(&box->ready, 1, memory_order_release);
}

void publish_early(struct box *box, int value) {
    atomic_store_explicit(&box->ready, 1, memory_order_release);
    *(volatile int *)&box->value = value;
}

int await(struct box *box) {
    while (!atomic_load_explicit(&box->ready, memory_order_acquire)) {}
    return box->value;
}

void hit(struct box *box) { atomic_fetch_add(&box->hits, 1); }
int hits(struct box *box) { return atomic_load(&box->hits); }

void add(struct box *box, int amount) {
    int ticket = atomic_fetch_add(&box->next_ticket, 1);
    while (atomic_load_explicit(&box->serving, memory_order_acquire) != ticket) {}
    box->total += amount;
    atomic_store_explicit(&box->serving, ticket + 1, memory_order_release);
}
