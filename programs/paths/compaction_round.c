// Model-labelled. The store rewrites the same segment pointer in each round, but every eighth round clears it for a moment. An input of 8 or 9 rounds lets the reader dereference NULL.
// args: 3
// expect: segment spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static const int data = 99;
static const int *segment = &data;
static pthread_barrier_t round_end;
static int rounds;

static void *store(void *arg) {
    for (int round = 1; round <= rounds; round++) {
        if (round % 8 == 0)
            segment = NULL; // race:segment
        segment = &data; // race:segment
        pthread_barrier_wait(&round_end);
    }
    return NULL;
}

int main(int argc, char **argv) {
    rounds = argc > 1 ? atoi(argv[1]) : 1;
    pthread_barrier_init(&round_end, NULL, 2);
    pthread_t t;
    pthread_create(&t, NULL, store, NULL);
    int sum = 0;
    for (int round = 1; round <= rounds; round++) {
        sum += *segment; // race:segment
        pthread_barrier_wait(&round_end);
    }
    pthread_join(t, NULL);
    printf("sum %d\n", sum);
    return 0;
}
