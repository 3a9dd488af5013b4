// Model-labelled. An argument of 0 divides by zero in both orders, so that crash is not the race's doing. The racing batch size only changes how the same sum is cut up.
// args: 4
// expect: batch k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int batch = 2;

static void *tuner(void *arg) {
    batch = 3; // race:batch
    return NULL;
}

static int sum_bill(void) {
    static const int items[6] = {12, 30, 18, 24, 6, 30};
    int size = batch; // race:batch
    int total = 0;
    for (int start = 0; start < 6; start += size)
        for (int i = start; i < start + size; i++)
            total += items[i];
    return total;
}

int main(int argc, char **argv) {
    int shares = argc > 1 ? atoi(argv[1]) : 1;
    pthread_t t;
    pthread_create(&t, NULL, tuner, NULL);
    int total = sum_bill();
    pthread_join(t, NULL);
    printf("%d each\n", total / shares);
    return 0;
}
