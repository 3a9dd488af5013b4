// Private work that frees blocks from before it began, as a growing vector does.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static void *work(void *seed) {
    unsigned long sum = (unsigned long)seed;
    for (int round = 0; round < 4; round++) {
        unsigned long *items = calloc(1, sizeof *items), count = 1;
        sched_yield();
        for (int step = 1; step < 20000; step++) {
            sum = sum * 31 + items[step % count]++;
            if (step % 2000 == 0) {
                items = realloc(items, ++count * sizeof *items);
                items[count - 1] = sum;
            }
            // These push the first block out of the quarantine.
            if (round == 3 && step % 4000 == 0)
                free(malloc(100 << 20));
        }
        free(items);
    }
    return (void *)sum;
}

int main(void) {
    pthread_t other;
    void *sum;
    pthread_create(&other, NULL, work, (void *)1);
    printf("%p\n", work(NULL));
    pthread_join(other, &sum);
    printf("%p\n", sum);
}
