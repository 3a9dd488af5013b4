// Model-labelled. The data is written before a plain flag. Under tso stores leave the buffer in order, so the reader that has seen the flag sees the data.
// flags: --memory-model tso
// expect: data single-ordering
// expect: flag k-witness-harmless
#include <assert.h>
#include <pthread.h>
#include <sched.h>

static int data;
static volatile int ready;

static void *writer(void *arg) {
    data = 42; // race:data
    ready = 1; // race:flag
    return NULL;
}

static void *reader(void *arg) {
    while (!ready) // race:flag
        sched_yield();
    assert(data == 42); // race:data
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, writer, NULL);
    reader(NULL);
    pthread_join(thread, NULL);
    return 0;
}
