// Model-labelled. The audit and the deposit lock in opposite orders, whatever the race does. Only a teller that sees `is_open` takes the locks too, and so can deadlock with the audit at a place of its own.
// expect: is_open spec-violated
// expect: failure
#include <pthread.h>

static pthread_mutex_t till = PTHREAD_MUTEX_INITIALIZER, book = PTHREAD_MUTEX_INITIALIZER;
static int is_open, cash, entries;

static void *audit(void *unused) {
    pthread_mutex_lock(&book);
    pthread_mutex_lock(&till);
    entries = cash;
    pthread_mutex_unlock(&till);
    pthread_mutex_unlock(&book);
    return NULL;
}

static void *teller(void *unused) {
    if (is_open) { // race:is_open
        pthread_mutex_lock(&till);
        pthread_mutex_lock(&book);
        entries++;
        pthread_mutex_unlock(&book);
        pthread_mutex_unlock(&till);
    }
    return NULL;
}

static void *deposit(void *unused) {
    is_open = 1;
    pthread_mutex_lock(&till);
    pthread_mutex_lock(&book);
    cash += 10;
    pthread_mutex_unlock(&book);
    pthread_mutex_unlock(&till);
    return NULL;
}

int main(void) {
    pthread_t threads[3];
    pthread_create(&threads[0], NULL, audit, NULL);
    pthread_create(&threads[1], NULL, teller, NULL);
    pthread_create(&threads[2], NULL, deposit, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
