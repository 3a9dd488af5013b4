// Two producers and two consumers share a short queue, under one lock and two conditions.
#include <pthread.h>
#include <stdio.h>

#include "kernel.h"

#define CAPACITY 16
#define ITEMS (50000 * SCALE)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER, has_item = PTHREAD_COND_INITIALIZER;
static long items[CAPACITY];
static unsigned head, tail;

static void *produce(void *unused) {
    for (long item = 1; item <= ITEMS; item++) {
        if (item % 1000 == 1)
            note_progress(item);
        pthread_mutex_lock(&lock);
        while (tail - head == CAPACITY)
            pthread_cond_wait(&has_room, &lock);
        items[tail++ % CAPACITY] = item;
        pthread_cond_signal(&has_item);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void *consume(void *unused) {
    long sum = 0;
    for (long taken = 0; taken < ITEMS; taken++) {
        pthread_mutex_lock(&lock);
        while (tail == head)
            pthread_cond_wait(&has_item, &lock);
        sum += items[head++ % CAPACITY];
        pthread_cond_signal(&has_room);
        pthread_mutex_unlock(&lock);
    }
    return (void *)sum;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, i % 2 ? consume : produce, NULL);
    long total = 0;
    for (int i = 0; i < 4; i++) {
        void *sum;
        pthread_join(threads[i], &sum);
        total += (long)sum;
    }
    printf("%ld\n", total);
    return 0;
}
