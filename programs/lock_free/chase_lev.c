// Model-labelled. A Chase-Lev deque of fixed size, with one thief. If the owner's fence in take is not seq_cst, the two can each miss the other's index and run the same task.
// flags: --memory-model c11
// expect: none
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#ifdef WEAKENED
#define TAKE_FENCE memory_order_acq_rel
#else
#define TAKE_FENCE memory_order_seq_cst
#endif

enum { TASKS = 3, NONE = -1 };

static atomic_int top, bottom, slots[TASKS];
static int runs[TASKS];

static void push(int task) {
    int end = atomic_load_explicit(&bottom, memory_order_relaxed);
    atomic_store_explicit(&slots[end], task, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&bottom, end + 1, memory_order_relaxed);
}

static bool claim(int first) {
    return atomic_compare_exchange_strong_explicit(&top, &first, first + 1, memory_order_seq_cst, memory_order_relaxed);
}

static int take(void) {
    int last = atomic_load_explicit(&bottom, memory_order_relaxed) - 1;
    atomic_store_explicit(&bottom, last, memory_order_relaxed);
    atomic_thread_fence(TAKE_FENCE);
    int first = atomic_load_explicit(&top, memory_order_relaxed);
    if (first < last)
        return atomic_load_explicit(&slots[last], memory_order_relaxed);
    int task = first == last && claim(first) ? atomic_load_explicit(&slots[last], memory_order_relaxed) : NONE;
    atomic_store_explicit(&bottom, last + 1, memory_order_relaxed);
    return task;
}

static int steal(void) {
    int first = atomic_load_explicit(&top, memory_order_acquire);
    atomic_thread_fence(memory_order_seq_cst);
    if (first >= atomic_load_explicit(&bottom, memory_order_acquire))
        return NONE;
    int task = atomic_load_explicit(&slots[first], memory_order_relaxed);
    return claim(first) ? task : NONE;
}

static void run(int task) {
    if (task != NONE)
        runs[task]++;
}

static void *thief(void *arg) {
    for (int attempt = 0; attempt < 2; attempt++)
        run(steal());
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, thief, NULL);
    for (int task = 0; task < TASKS; task++)
        push(task);
    for (int task = 0; task < TASKS; task++)
        run(take());
    pthread_join(thread, NULL);
    for (int task = 0; task < TASKS; task++)
        assert(runs[task] == 1);
    return 0;
}
