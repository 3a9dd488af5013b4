// Model-labelled. Each step reads one row and writes the other, with a barrier between steps. One serial thread per step counts it, and the next barrier orders those counts.
// expect: none
#include <assert.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#define CELLS 4
#define STEPS 4

static pthread_barrier_t step_end;
static int heat[2][CELLS] = {{256, 0, 0, 0}};
static int steps_done;

static void *relax(void *arg) {
    int cell = (int)(intptr_t)arg;
    for (int step = 0; step < STEPS; step++) {
        const int *from = heat[step % 2];
        int sides = from[(cell + 1) % CELLS] + from[(cell + CELLS - 1) % CELLS];
        heat[1 - step % 2][cell] = (2 * from[cell] + sides) / 4;
        if (pthread_barrier_wait(&step_end) == PTHREAD_BARRIER_SERIAL_THREAD)
            steps_done++;
    }
    return NULL;
}

int main(void) {
    pthread_t t[CELLS];
    pthread_barrier_init(&step_end, NULL, CELLS);
    for (intptr_t i = 0; i < CELLS; i++)
        pthread_create(&t[i], NULL, relax, (void *)i);
    for (int i = 0; i < CELLS; i++)
        pthread_join(t[i], NULL);
    assert(steps_done == STEPS);
    printf("%d %d %d %d\n", heat[0][0], heat[0][1], heat[0][2], heat[0][3]);
    return 0;
}
