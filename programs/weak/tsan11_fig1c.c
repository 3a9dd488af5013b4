// Model-labelled. tsan11's Figure 1c. The two fences synchronise through the relaxed flag.
// flags: --memory-model c11
// expect: none
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static int data;
static atomic_int ready;

static void *writer(void *arg) {
    data = 1;
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&ready, 1, memory_order_relaxed);
    return NULL;
}

static void *reader(void *arg) {
    if (atomic_load_explicit(&ready, memory_order_relaxed) == 1) {
        atomic_thread_fence(memory_order_acquire);
        assert(data == 1);
    }
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, writer, NULL);
    reader(NULL);
    pthread_join(thread, NULL);
    return 0;
}
