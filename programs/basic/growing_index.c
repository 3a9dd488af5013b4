// Model-labelled. The reader takes the array's address under the lock and uses it afterwards. A realloc in between frees the old block.
// expect: entries spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long *entries;

static void *grow(void *arg) {
    usleep(1000);
    pthread_mutex_lock(&lock);
    entries = realloc(entries, 4096 * sizeof *entries); // race:entries
    pthread_mutex_unlock(&lock);
    return NULL;
}

static long *borrow_entries(void) {
    pthread_mutex_lock(&lock);
    long *borrowed = entries;
    pthread_mutex_unlock(&lock);
    return borrowed;
}

int main(void) {
    entries = calloc(4, sizeof *entries);
    entries[2] = 77;
    pthread_t t;
    pthread_create(&t, NULL, grow, NULL);
    long *view = borrow_entries();
    long offset = view[2]; // race:entries
    pthread_join(t, NULL);
    printf("offset %ld\n", offset);
    free(entries);
    return 0;
}
