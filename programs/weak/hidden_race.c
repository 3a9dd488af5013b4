// Model-labelled. tsan11's Figure 1b, with a write in place of its assertion. Only a reader that sees the two relaxed stores out of order makes that write, so under sc there is no race.
// flags: --memory-model c11
// expect: note spec-violated
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static atomic_int x, y;
static int note;

static void *writer(void *arg) {
    atomic_store_explicit(&x, 1, memory_order_relaxed);
    atomic_store_explicit(&y, 1, memory_order_relaxed);
    assert(note == 0); // race:note
    return NULL;
}

static void *reader(void *arg) {
    if (atomic_load_explicit(&y, memory_order_relaxed) == 1 && atomic_load_explicit(&x, memory_order_relaxed) == 0)
        note = 1; // race:note
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, writer, NULL);
    reader(NULL);
    pthread_join(thread, NULL);
    return 0;
}
