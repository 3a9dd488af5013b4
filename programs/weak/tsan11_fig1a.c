// Model-labelled. tsan11's Figure 1a. The relaxed store of another thread ends the release sequence, so the reader races with the first write and can miss it.
// flags: --memory-model c11
// expect: data spec-violated
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static int data;
static atomic_int stage;

static void *first(void *arg) {
    data = 1; // race:data
    atomic_store_explicit(&stage, 1, memory_order_release);
    return NULL;
}

static void *second(void *arg) {
    if (atomic_load_explicit(&stage, memory_order_acquire) == 1)
        atomic_store_explicit(&stage, 2, memory_order_relaxed);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, first, NULL);
    pthread_create(&b, NULL, second, NULL);
    if (atomic_load_explicit(&stage, memory_order_acquire) == 2)
        assert(data == 1); // race:data
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    return 0;
}
