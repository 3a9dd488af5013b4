// Model-labelled. The "double-checked locking" micro-benchmark with a mutex around its accesses, as in section 6.2 of Portend+.
// expect: none
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int ready;
static int limit;
static int setups;

static void *client(void *result) {
    pthread_mutex_lock(&lock);
    if (!ready) {
        setups++;
        limit = 64;
        ready = 1;
    }
    *(int *)result = limit;
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    int first, second;
    pthread_create(&a, NULL, client, &first);
    pthread_create(&b, NULL, client, &second);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    printf("limits %d and %d after %d set-up\n", first, second, setups);
    return 0;
}
