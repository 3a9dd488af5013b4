// Model-labelled. Readers use the text only under the read lock. The writer swaps it under the write lock and frees the old one, which no reader can still hold.
// expect: none
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static char *config;

static void *reader(void *arg) {
    for (int i = 0; i < 2; i++) {
        pthread_rwlock_rdlock(&lock);
        assert(strncmp(config, "mode=", 5) == 0);
        pthread_rwlock_unlock(&lock);
    }
    return NULL;
}

int main(void) {
    pthread_t t[3];
    config = strdup("mode=slow");
    for (int i = 0; i < 3; i++)
        pthread_create(&t[i], NULL, reader, NULL);

    char *fresh = strdup("mode=fast");
    pthread_rwlock_wrlock(&lock);
    char *old = config;
    config = fresh;
    pthread_rwlock_unlock(&lock);
    free(old);

    for (int i = 0; i < 3; i++)
        pthread_join(t[i], NULL);
    puts(config);
    free(config);
    return 0;
}
