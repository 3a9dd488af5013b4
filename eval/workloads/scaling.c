// THREADS threads each make ROUNDS updates to a table under a lock, allocating and freeing as they go,
// after main has filled HEAP blocks. FLAGS has one X(name) for each race.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK 256
#define BUCKETS 64

#define X(name) static volatile long name;
FLAGS
#undef X

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long *buckets[BUCKETS], total;

static unsigned long mix(unsigned long state) {
    for (int i = 0; i < 32; i++)
        state = (state ^ state >> 29) * 0x9e3779b97f4a7c15;
    return state;
}

static void *update(void *id) {
    for (long round = 0; round < ROUNDS; round++) {
        unsigned long *entry = malloc(sizeof *entry);
        *entry = mix(round + 1);
        pthread_mutex_lock(&lock);
        total += *entry;
        free(buckets[*entry % BUCKETS]);
        buckets[*entry % BUCKETS] = entry;
        pthread_mutex_unlock(&lock);
    }
#define X(name) name = (long)id;
    FLAGS
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, update, (void *)i);
    // While other threads live, the detector must remember every word.
    char *volatile block;
    for (long i = 0; i < HEAP; i++)
        block = memset(malloc(BLOCK), 1, BLOCK);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%lu\n", total);
    return 0;
}
