// Model-labelled. Each side announces itself, does long work of its own and then looks for the other, and a fence comes only after that. Under tso each can miss the other, and the wake-up is lost. The unrelated counter changes nothing.
// flags: --memory-model tso
// expect: asleep spec-violated
// expect: posted spec-violated
// expect: polls k-witness-harmless
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

static volatile int is_asleep, is_posted, polls;
static int has_seen_post, has_woken;

static void work(void) {
    for (volatile int i = 0; i < 20000; i++) {
    }
    polls++; // race:polls
}

static void *sleeper(void *arg) {
    is_asleep = 1; // race:asleep
    work();
    has_seen_post = is_posted; // race:posted
    atomic_thread_fence(memory_order_seq_cst);
    return NULL;
}

static void *poster(void *arg) {
    is_posted = 1; // race:posted
    work();
    has_woken = is_asleep; // race:asleep
    atomic_thread_fence(memory_order_seq_cst);
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, sleeper, NULL);
    poster(NULL);
    pthread_join(thread, NULL);
    assert(has_seen_post || has_woken);
    return 0;
}
