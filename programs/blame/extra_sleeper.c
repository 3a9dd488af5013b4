// Model-labelled. The reporter can miss the start, whatever the race does. Only if it sees `is_verbose` does it wait for the end too, which it can also miss. The janitor is always left waiting.
// expect: is_verbose spec-violated
// expect: failure
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t chores = PTHREAD_COND_INITIALIZER, started = PTHREAD_COND_INITIALIZER,
                      ended = PTHREAD_COND_INITIALIZER;
static int is_verbose;

static void *janitor(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_wait(&chores, &lock);
}

static void *reporter(void *unused) {
    int wants_end = is_verbose; // race:is_verbose
    pthread_mutex_lock(&lock);
    pthread_cond_wait(&started, &lock);
    if (wants_end)
        pthread_cond_wait(&ended, &lock);
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    pthread_t idle, busy;
    pthread_create(&idle, NULL, janitor, NULL);
    pthread_create(&busy, NULL, reporter, NULL);
    is_verbose = 1;
    pthread_cond_signal(&started);
    pthread_cond_signal(&ended);
    pthread_join(busy, NULL);
    return 0;
}
