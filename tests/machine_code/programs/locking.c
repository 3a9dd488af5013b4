#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

void add(long amount), add_carelessly(long amount), drop(atomic_int *references);
void reset(int *count), count_up(int *count);
long sum(void);

static atomic_int *references;
static int count;

static void *work(void *amount) {
#ifdef CARELESS
    add_carelessly((long)amount);
#else
    add((long)amount);
#endif
#ifdef RESETTING
    count_up(&count);
    if ((long)amount == 1)
        reset(&count);
#endif
    drop(references);
    return NULL;
}

int main(void) {
    pthread_t thread;
    references = malloc(sizeof *references);
    *references = 2;
    pthread_create(&thread, NULL, work, (void *)1);
    work((void *)2);
    pthread_join(thread, NULL);
    printf("%ld %d\n", sum(), count);
}
