// Model-labelled. The reading is compared with the baseline, which is then read again for the divisor. If it moves from 20 to 37 in between, a reading of exactly 37 divides by zero.
// args: 55
// expect: baseline spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int baseline = 20;
static int sensitivity;

static void *recalibrate(void *arg) {
    baseline = 37; // race:baseline
    return NULL;
}

static void record(int reading) {
    if (reading != baseline) // race:baseline
        sensitivity = 1000 / (reading - baseline); // race:baseline
}

int main(int argc, char **argv) {
    int reading = argc > 1 ? atoi(argv[1]) : 0;
    pthread_t t;
    pthread_create(&t, NULL, recalibrate, NULL);
    record(reading);
    pthread_join(t, NULL);
    printf("recorded %d\n", reading);
    return 0;
}
