// Model-labelled. Writers lock the primary replica first. If a failover lands between their reads of which one that is, they lock in opposite orders and can deadlock.
// expect: primary spec-violated
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static int versions[2];
static int primary;

static void *writer(void *arg) {
    int first = primary; // race:primary
    pthread_mutex_lock(&locks[first]);
    pthread_mutex_lock(&locks[1 - first]);
    versions[0]++;
    versions[1]++;
    pthread_mutex_unlock(&locks[1 - first]);
    pthread_mutex_unlock(&locks[first]);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, writer, NULL);
    pthread_create(&b, NULL, writer, NULL);
    primary = 1; // race:primary
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    printf("versions %d and %d\n", versions[0], versions[1]);
    return 0;
}
