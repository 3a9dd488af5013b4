// Model-labelled. Five samplers offer 20 values to a heap array of 16. The room is checked outside the spinlock, so two can claim the last slot and one writes past the end.
// expect: used spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define SAMPLERS 5
#define CAPACITY 16

static pthread_spinlock_t lock;
static int *samples;
static int used;

static void *sampler(void *arg) {
    for (int i = 0; i < 4; i++) {
        if (used >= CAPACITY) // race:used
            break;
        pthread_spin_lock(&lock);
        samples[used++] = i; // race:used
        pthread_spin_unlock(&lock);
    }
    return NULL;
}

int main(void) {
    pthread_t t[SAMPLERS];
    samples = malloc(CAPACITY * sizeof *samples);
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    for (int i = 0; i < SAMPLERS; i++)
        pthread_create(&t[i], NULL, sampler, NULL);
    for (int i = 0; i < SAMPLERS; i++)
        pthread_join(t[i], NULL);
    printf("kept %d samples\n", used);
    free(samples);
    return 0;
}
