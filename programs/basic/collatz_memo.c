// Model-labelled. Eight threads share a memo table without locks. A cell is zero or holds its one right answer, so a miss only repeats work.
// expect: memo k-witness-harmless
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#define THREADS 8
#define LIMIT 10

static int memo[LIMIT + 1];

static int chain_length(int start) {
    int length = memo[start]; // race:memo
    if (length == 0) {
        length = 1;
        for (int n = start; n != 1; n = n % 2 ? 3 * n + 1 : n / 2)
            length++;
        memo[start] = length; // race:memo
    }
    return length;
}

static void *worker(void *arg) {
    int first = (int)(intptr_t)arg;
    intptr_t sum = 0;
    for (int i = 0; i < 6; i++)
        sum += chain_length(1 + (first + i) % LIMIT);
    return (void *)sum;
}

int main(void) {
    pthread_t t[THREADS];
    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&t[i], NULL, worker, (void *)i);
    for (int i = 0; i < THREADS; i++) {
        void *sum;
        pthread_join(t[i], &sum);
        printf("worker %d: %d\n", i, (int)(intptr_t)sum);
    }
    return 0;
}
