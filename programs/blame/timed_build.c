// Model-labelled. The report shows the elapsed time and two addresses. The racing cache only decides whether a cost is computed again, and it is the same either way.
// expect: cached k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int cached_cost;

static void *estimate(void *result) {
    int cost = cached_cost; // race:cached
    if (cost == 0) {
        for (int i = 1; i <= 10; i++)
            cost += i * i;
        cached_cost = cost; // race:cached
    }
    *(int *)result = cost;
    return NULL;
}

int main(void) {
    struct timespec start, end;
    int *costs = calloc(2, sizeof *costs);
    pthread_t t[2];
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < 2; i++)
        pthread_create(&t[i], NULL, estimate, &costs[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(t[i], NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    long ns = (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec;
    printf("costs %d %d in %ld ns\n", costs[0], costs[1], ns);
    fprintf(stderr, "heap %p, stack %p\n", (void *)costs, (void *)&start);
    free(costs);
    return 0;
}
