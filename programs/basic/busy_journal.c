// Model-labelled. A thread that fails to get the recursive lock counts the miss without it, while the holder resets the count. The count is printed, and the race exists only when the trylock fails.
// expect: misses output-differs
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t journal;
static int records;
static int misses;

static void append(void) {
    pthread_mutex_lock(&journal);
    records++;
    pthread_mutex_unlock(&journal);
}

static void *try_append(void *arg) {
    if (pthread_mutex_trylock(&journal) != 0) {
        misses++; // race:misses
        return NULL;
    }
    append();
    pthread_mutex_unlock(&journal);
    return NULL;
}

int main(void) {
    pthread_mutexattr_t attr;
    pthread_mutexattr_init(&attr);
    pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&journal, &attr);

    pthread_t t;
    pthread_create(&t, NULL, try_append, NULL);
    pthread_mutex_lock(&journal);
    append();
    usleep(1000);
    misses = 0; // race:misses
    pthread_mutex_unlock(&journal);
    pthread_join(t, NULL);
    printf("%d records, %d misses\n", records, misses);
    return 0;
}
