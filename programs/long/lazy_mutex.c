// Model-labelled. A lock is created at its first use. Two first users make two locks, and both enter the section that adds to the total, which is printed. One of the locks is then lost.
// expect: guard spec-violated
// expect: fetched output-differs
// expect: fresh any
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t *guard;
static long fetched;

static pthread_mutex_t *take(void) {
    pthread_mutex_t *m = guard; // race:guard
    if (!m) {
        m = malloc(sizeof *m);
        pthread_mutex_init(m, NULL); // race:fresh
        guard = m; // race:guard
    }
    pthread_mutex_lock(m); // race:fresh
    return m;
}

static void *fetch(void *arg) {
    for (int page = 0; page < 50; page++) {
        unsigned h = 0;
        for (int i = 0; i < 4000; i++)
            h = h * 31 + i + page;
        pthread_mutex_t *m = take();
        long n = fetched; // race:fetched
        fetched = n + h % 100; // race:fetched
        pthread_mutex_unlock(m); // race:fresh
    }
    return NULL;
}

int main(void) {
    pthread_t t[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&t[i], NULL, fetch, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(t[i], NULL);
    printf("%ld\n", fetched);
    return 0;
}
