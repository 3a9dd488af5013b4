// Model-labelled. The reader polls a million times and then goes on regardless.
// expect: ready output-differs
// expect: value output-differs
#include <pthread.h>
#include <stdio.h>

static volatile int ready;
static int value;

static void *load(void *unused) {
    value = 42; // race:value
    ready = 1; // race:ready
    return unused;
}

int main(void) {
    pthread_t loader;
    pthread_create(&loader, NULL, load, NULL);
    for (int tries = 0; tries < 1000000 && !ready; tries++) {} // race:ready
    printf("%d\n", value); // race:value
    pthread_join(loader, NULL);
    return 0;
}
