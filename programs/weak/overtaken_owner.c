// Model-labelled. A slot is handed over by a plain flag, and both sides write its owner. Under pso the first write can still be buffered, and land after the second.
// flags: --memory-model pso
// expect: owner spec-violated
// expect: flag k-witness-harmless
#include <assert.h>
#include <pthread.h>
#include <sched.h>

static int owner;
static volatile int is_offered;

static void *giver(void *arg) {
    owner = -1; // race:owner
    is_offered = 1; // race:flag
    return NULL;
}

static void *taker(void *arg) {
    while (!is_offered) // race:flag
        sched_yield();
    owner = 7; // race:owner
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, giver, NULL);
    taker(NULL);
    pthread_join(thread, NULL);
    assert(owner == 7);
    return 0;
}
