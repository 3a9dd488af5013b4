// Model-labelled. The key and the prefix are set up through pthread_once. The scratch buffer, the call count and errno each belong to one thread.
// expect: none
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t scratch_key;
static char prefix[8];
static _Thread_local int calls;

static void set_up(void) {
    pthread_key_create(&scratch_key, free);
    strcpy(prefix, "req");
}

static const char *next_name(void) {
    pthread_once(&once, set_up);
    char *scratch = pthread_getspecific(scratch_key);
    if (scratch == NULL) {
        scratch = malloc(32);
        pthread_setspecific(scratch_key, scratch);
    }
    snprintf(scratch, 32, "%s-%d", prefix, ++calls);
    return scratch;
}

static void *worker(void *arg) {
    next_name();
    assert(strcmp(next_name(), "req-2") == 0);
    errno = (int)(intptr_t)arg;
    sched_yield();
    assert(errno == (int)(intptr_t)arg);
    return NULL;
}

int main(void) {
    pthread_t t[3];
    for (intptr_t i = 0; i < 3; i++)
        pthread_create(&t[i], NULL, worker, (void *)(i + 1));
    for (int i = 0; i < 3; i++)
        pthread_join(t[i], NULL);
    return calls;
}
