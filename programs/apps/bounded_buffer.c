// Model-labelled. The buffer itself is locked, but its statistics are not. Two are printed, one is only compared with a bound that it cannot pass, and every producer sets the same flag.
// expect: produced output-differs
// expect: peak output-differs
// expect: stalls k-witness-harmless
// expect: used k-witness-harmless
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

enum { CAPACITY = 2, PRODUCERS = 2, ITEMS = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER, has_items = PTHREAD_COND_INITIALIZER;
static int slots[CAPACITY], head, count;
static int produced, largest, stalls, has_been_used;

static void put(int item) {
    pthread_mutex_lock(&lock);
    int had_to_wait = count == CAPACITY;
    while (count == CAPACITY) pthread_cond_wait(&has_room, &lock);
    slots[(head + count++) % CAPACITY] = item;
    pthread_cond_signal(&has_items);
    pthread_mutex_unlock(&lock);
    stalls += had_to_wait; // race:stalls
}

static int take(void) {
    pthread_mutex_lock(&lock);
    while (count == 0) pthread_cond_wait(&has_items, &lock);
    int item = slots[head];
    head = (head + 1) % CAPACITY, count--;
    pthread_cond_signal(&has_room);
    pthread_mutex_unlock(&lock);
    return item;
}

static void *produce(void *first) {
    has_been_used = 1; // race:used
    for (int item = (int)(long)first, left = ITEMS; left > 0; item++, left--) {
        put(item);
        produced++; // race:produced
        if (item > largest) largest = item; // race:peak
    }
    return NULL;
}

int main(void) {
    pthread_t producers[PRODUCERS];
    for (long i = 0; i < PRODUCERS; i++) pthread_create(&producers[i], NULL, produce, (void *)(10 * i + 1));
    int sum = 0;
    for (int i = 0; i < PRODUCERS * ITEMS; i++) sum += take();
    for (int i = 0; i < PRODUCERS; i++) pthread_join(producers[i], NULL);
    assert(has_been_used && stalls <= PRODUCERS * ITEMS);
    printf("%d items, sum %d, largest %d\n", produced, sum, largest);
}
