// Model-labelled. The cursor is advanced and then wrapped in two stores. Between them, once in 30 steps, it is one past the global ring that the prefetcher indexes.
// expect: cursor spec-violated
#include <pthread.h>
#include <stdio.h>

#define RING 24

static int descriptors[RING];
static int cursor;
static int prefetched;

static void *receiver(void *arg) {
    for (int i = 0; i < 30; i++) {
        cursor++; // race:cursor
        if (cursor == RING)
            cursor = 0; // race:cursor
    }
    return NULL;
}

static void *prefetcher(void *arg) {
    prefetched = descriptors[cursor]; // race:cursor
    return NULL;
}

int main(void) {
    pthread_t a, b;
    for (int i = 0; i < RING; i++)
        descriptors[i] = 0x100 + i;
    pthread_create(&a, NULL, receiver, NULL);
    pthread_create(&b, NULL, prefetcher, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    printf("cursor at %d\n", cursor);
    return 0;
}
