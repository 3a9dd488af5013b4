// Model-labelled. Six crawlers log under a mutex, so the lines come in too many orders to list. The printed byte total can lose an update; the visit counter can too, but is never shown.
// expect: bytes output-differs
// expect: visits k-witness-harmless
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#define CRAWLERS 6
#define PAGES 3

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static long bytes;
static long visits;

static void *crawler(void *arg) {
    int id = (int)(intptr_t)arg;
    for (int page = 0; page < PAGES; page++) {
        visits++; // race:visits
        pthread_mutex_lock(&log_lock);
        printf("crawler %d fetched page %d\n", id, page);
        pthread_mutex_unlock(&log_lock);
    }
    bytes += 100 * PAGES; // race:bytes
    return NULL;
}

int main(void) {
    pthread_t t[CRAWLERS];
    for (intptr_t i = 0; i < CRAWLERS; i++)
        pthread_create(&t[i], NULL, crawler, (void *)i);
    for (int i = 0; i < CRAWLERS; i++)
        pthread_join(t[i], NULL);
    printf("%ld bytes\n", bytes);
    return 0;
}
