// Model-labelled. The ticket lock uses relaxed atomics, which create no happens-before edge. Under sequential consistency it still admits one thread at a time.
// expect: stock single-ordering
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#define PICKERS 4

static atomic_uint next_ticket, now_serving;
static int stock = 100;

static void *picker(void *arg) {
    for (int i = 0; i < 2; i++) {
        unsigned ticket = atomic_fetch_add_explicit(&next_ticket, 1, memory_order_relaxed);
        while (atomic_load_explicit(&now_serving, memory_order_relaxed) != ticket)
            sched_yield();
        stock -= 3; // race:stock
        atomic_store_explicit(&now_serving, ticket + 1, memory_order_relaxed);
    }
    return NULL;
}

int main(void) {
    pthread_t t[PICKERS];
    for (int i = 0; i < PICKERS; i++)
        pthread_create(&t[i], NULL, picker, NULL);
    for (int i = 0; i < PICKERS; i++)
        pthread_join(t[i], NULL);
    printf("%d left\n", stock);
    return 0;
}
