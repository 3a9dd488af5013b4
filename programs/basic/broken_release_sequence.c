// Model-labelled. The approver's relaxed store ends the author's release sequence, so main's acquire load of it synchronises with nothing. Main waits with relaxed loads, and the stages still run in order.
// expect: revision single-ordering
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

enum { EMPTY, WRITTEN, APPROVED };

static atomic_int stage;
static int revision;

static void *author(void *arg) {
    revision = 42; // race:revision
    atomic_store_explicit(&stage, WRITTEN, memory_order_release);
    return NULL;
}

static void *approver(void *arg) {
    while (atomic_load_explicit(&stage, memory_order_relaxed) != WRITTEN)
        sched_yield();
    atomic_store_explicit(&stage, APPROVED, memory_order_relaxed);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, author, NULL);
    pthread_create(&b, NULL, approver, NULL);
    while (atomic_load_explicit(&stage, memory_order_relaxed) != APPROVED)
        sched_yield();
    if (atomic_load_explicit(&stage, memory_order_acquire) == APPROVED)
        printf("publishing revision %d\n", revision); // race:revision
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    return 0;
}
