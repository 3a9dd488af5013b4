// Model-labelled. The auditor fails if it runs after one clerk's first locked step and before any clerk's second.
// expect: failure
#include <assert.h>
#include <pthread.h>

enum { CLERKS = 40 };

static pthread_mutex_t desk = PTHREAD_MUTEX_INITIALIZER;
static int opened, stamped;

static void *clerk(void *unused) {
    pthread_mutex_lock(&desk);
    opened = 1;
    pthread_mutex_unlock(&desk);
    pthread_mutex_lock(&desk);
    stamped = 1;
    pthread_mutex_unlock(&desk);
    return unused;
}

static void *auditor(void *unused) {
    pthread_mutex_lock(&desk);
    assert(opened == stamped);
    pthread_mutex_unlock(&desk);
    return unused;
}

int main(void) {
    pthread_t staff[CLERKS + 1];
    for (int n = 0; n <= CLERKS; n++)
        pthread_create(&staff[n], NULL, n < CLERKS ? clerk : auditor, NULL);
    for (int n = 0; n <= CLERKS; n++)
        pthread_join(staff[n], NULL);
    return 0;
}
