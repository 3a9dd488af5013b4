// Model-labelled. The "all values valid" micro-benchmark with a mutex around its accesses, as in section 6.2 of Portend+.
// expect: none
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int alignment = 4;

static void *tune_for_scalars(void *arg) {
    pthread_mutex_lock(&lock);
    alignment = 8;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void *tune_for_vectors(void *arg) {
    pthread_mutex_lock(&lock);
    alignment = 32;
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, tune_for_scalars, NULL);
    pthread_create(&b, NULL, tune_for_vectors, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    assert((alignment & (alignment - 1)) == 0);
    printf("padded size %d\n", (256 + alignment - 1) / alignment * alignment);
    return 0;
}
