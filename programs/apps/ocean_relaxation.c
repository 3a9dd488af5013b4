// Model-labelled. Barrier-stepped relaxation with a home-made barrier, which keeps the rows apart. Every thread raises the same `has_moved`, and the residual, summed without a lock, is printed.
// expect: grid single-ordering
// expect: arrival k-witness-harmless
// expect: moved k-witness-harmless
// expect: residual output-differs
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 2, ROWS = 4, STEPS = 2 };

static int grid[2][ROWS + 2] = {{640}, {640}};
static volatile int arrived[THREADS];
static int has_moved, residual;

static void meet(int self, int step) {
    arrived[self] = step; // race:arrival
    for (int other = 0; other < THREADS; other++)
        while (arrived[other] < step) {} // race:arrival
}

static void *relax(void *argument) {
    int self = (int)(long)argument, change = 0;
    for (int step = 1; step <= STEPS; step++) {
        int *old = grid[(step - 1) % 2], *new = grid[step % 2];
        for (int row = 1 + self * ROWS / THREADS; row <= (self + 1) * ROWS / THREADS; row++) {
            int value = (old[row - 1] + old[row + 1]) / 2 + 1; // race:grid
            change += value - old[row];
            new[row] = value; // race:grid
        }
        meet(self, step);
    }
    if (change != 0) has_moved = 1; // race:moved
    residual += change; // race:residual
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, relax, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    printf("moved %d, residual %d, first row %d\n", has_moved, residual, grid[STEPS % 2][1]);
}
