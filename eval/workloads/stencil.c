// Two threads relax a grid, with a barrier after each sweep.
#include <pthread.h>
#include <stdio.h>

#include "kernel.h"

#define SIDE 130
#define SWEEPS (600 * SCALE)

static double grid[2][SIDE][SIDE];
static pthread_barrier_t swept;

static void *relax(void *half) {
    int first = 1 + (int)(long)half * (SIDE - 2) / 2;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        note_progress(first + sweep);
        double(*from)[SIDE] = grid[sweep % 2], (*to)[SIDE] = grid[1 - sweep % 2];
        for (int y = first; y < first + (SIDE - 2) / 2; y++)
            for (int x = 1; x < SIDE - 1; x++)
                to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
        pthread_barrier_wait(&swept);
    }
    return NULL;
}

int main(void) {
    for (int x = 0; x < SIDE; x++)
        grid[0][0][x] = grid[1][0][x] = 100;
    pthread_t threads[2];
    pthread_barrier_init(&swept, NULL, 2);
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, relax, (void *)i);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%f\n", grid[0][5][SIDE / 2]);
    return 0;
}
