// Model-labelled. A size hint is written before a plain flag. Under weak the reader can miss it, but it only chooses a first guess, and the result is the same.
// flags: --memory-model weak
// expect: hint k-witness-harmless
// expect: flag k-witness-harmless
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

static int hint = 1;
static volatile int ready;

static void *planner(void *arg) {
    hint = 16; // race:hint
    ready = 1; // race:flag
    return NULL;
}

static void *builder(void *arg) {
    while (!ready) // race:flag
        sched_yield();
    int capacity = hint; // race:hint
    while (capacity < 50)
        capacity *= 2;
    printf("%d\n", capacity);
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, planner, NULL);
    builder(NULL);
    pthread_join(thread, NULL);
    return 0;
}
