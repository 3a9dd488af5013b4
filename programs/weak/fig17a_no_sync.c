// Model-labelled. Portend+'s no-sync, reading the flag first. Either read may come before its write, and the program prints both.
// flags: --memory-model weak
// expect: x output-differs
// expect: y output-differs
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

static volatile int globalx, globaly;

static void *work0(void *arg) {
    globalx = 2; // race:x
    globaly = 1; // race:y
    return NULL;
}

static void *work1(void *arg) {
    globalx = 2; // race:x
    return NULL;
}

int main(void) {
    pthread_t t0, t1;
    pthread_create(&t0, NULL, work0, NULL);
    pthread_create(&t1, NULL, work1, NULL);
    int y = globaly; // race:y
    int x = globalx; // race:x
    printf("%d,%d\n", x, y);
    pthread_join(t0, NULL);
    pthread_join(t1, NULL);
    return 0;
}
