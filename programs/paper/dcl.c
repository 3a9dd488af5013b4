// Model-labelled. Portend+'s "double-checked locking" micro-benchmark. A thread that misses the flag takes the lock and looks again, so the set-up runs once. One that sees the flag reads a value stored before it.
// expect: ready k-witness-harmless
// expect: limit single-ordering
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int ready;
static int limit;
static int setups;

static void *client(void *result) {
    if (!ready) { // race:ready
        pthread_mutex_lock(&lock);
        if (!ready) {
            setups++;
            limit = 64; // race:limit
            ready = 1; // race:ready
        }
        pthread_mutex_unlock(&lock);
    }
    *(int *)result = limit; // race:limit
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
