// Model-labelled. The relay's relaxed read-modify-write continues the author's release sequence. Main's acquire load of the final value therefore synchronises with the author.
// expect: none
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static atomic_int stage;
static int revision;

static void *author(void *arg) {
    revision = 42;
    atomic_store_explicit(&stage, 1, memory_order_release);
    return NULL;
}

static void *relay(void *arg) {
    while (atomic_load_explicit(&stage, memory_order_relaxed) != 1)
        sched_yield();
    atomic_fetch_add_explicit(&stage, 1, memory_order_relaxed);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, author, NULL);
    pthread_create(&b, NULL, relay, NULL);
    while (atomic_load_explicit(&stage, memory_order_relaxed) != 2)
        sched_yield();
    if (atomic_load_explicit(&stage, memory_order_acquire) == 2)
        assert(revision == 42);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    return 0;
}
