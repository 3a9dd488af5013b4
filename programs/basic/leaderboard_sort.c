// Model-labelled. One thread sorts the scores with qsort while main reads the first. It prints the score from before, during or after the sort.
// expect: scores output-differs
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define PLAYERS 5

static int scores[PLAYERS] = {40, 95, 10, 70, 55};

static int descending(const void *a, const void *b) {
    return *(const int *)b - *(const int *)a;
}

static void *ranker(void *arg) {
    qsort(scores, PLAYERS, sizeof scores[0], descending); // race:scores
    return NULL;
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, ranker, NULL);
    int best = scores[0]; // race:scores
    pthread_join(t, NULL);
    printf("best score %d\n", best);
    return 0;
}
