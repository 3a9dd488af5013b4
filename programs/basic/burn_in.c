// Model-labelled. Four workers churn private numbers until a plain flag stops them. The flag decides how long they run, which nothing printed depends on.
// expect: stop k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define WORKERS 4

static volatile int stop;

static void *burn(void *arg) {
    unsigned *state = arg;
    while (!stop) // race:stop
        *state = *state * 1664525u + 1013904223u;
    return NULL;
}

int main(void) {
    pthread_t t[WORKERS];
    unsigned states[WORKERS] = {1, 2, 3, 4};
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&t[i], NULL, burn, &states[i]);
    usleep(1000);
    stop = 1; // race:stop
    int joined = 0;
    for (int i = 0; i < WORKERS; i++)
        joined += pthread_join(t[i], NULL) == 0;
    printf("%d workers stopped\n", joined);
    return 0;
}
