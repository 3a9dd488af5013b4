// Model-labelled. A profiling signal's handler tests a hook and calls it, on a worker, while main takes the hook away.
// expect: hook spec-violated
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

static void (*hook)(void);
static atomic_int samples;

static void sample(void) {
    samples++;
}

static void on_signal(int s) {
    if (hook) { // race:hook
        hook(); // race:hook
    }
}

static void *worker(void *arg) {
    unsigned h = 0;
    for (int i = 0; i < 300000; i++)
        h = h * 31 + i;
    return (void *)(long)h;
}

int main(void) {
    pthread_t t;
    void *h;
    hook = sample;
    signal(SIGPROF, on_signal);
    pthread_create(&t, NULL, worker, NULL);
    for (int n = 0; n < 5; n++) {
        unsigned busy = 0;
        for (int i = 0; i < 20000; i++)
            busy = busy * 17 + i;
        pthread_kill(t, SIGPROF);
    }
    hook = NULL; // race:hook
    pthread_join(t, &h);
    printf("%p\n", h);
    return 0;
}
