// Model-labelled. A thread that sees memory pressure drops the page and reloads it under two separate write locks. The crash needs that order and also one of three readers inside the gap.
// expect: pressure spec-violated
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define READERS 3

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static int backing[4] = {2, 3, 5, 7};
static int *page = backing;
static int pressure;

static void set_page(int *value) {
    pthread_rwlock_wrlock(&lock);
    page = value;
    pthread_rwlock_unlock(&lock);
}

static void *maintainer(void *arg) {
    if (pressure) // race:pressure
        set_page(NULL);
    set_page(backing);
    return NULL;
}

static void *reader(void *sum) {
    for (int i = 0; i < 4; i++) {
        pthread_rwlock_rdlock(&lock);
        *(int *)sum += page[i];
        pthread_rwlock_unlock(&lock);
    }
    return NULL;
}

int main(void) {
    pthread_t readers[READERS], m;
    int sums[READERS] = {0};
    for (int i = 0; i < READERS; i++)
        pthread_create(&readers[i], NULL, reader, &sums[i]);
    pthread_create(&m, NULL, maintainer, NULL);
    usleep(1000);
    pressure = 1; // race:pressure
    pthread_join(m, NULL);
    for (int i = 0; i < READERS; i++)
        pthread_join(readers[i], NULL);
    printf("sums %d %d %d\n", sums[0], sums[1], sums[2]);
    return 0;
}
