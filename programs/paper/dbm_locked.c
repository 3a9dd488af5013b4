// Model-labelled. The "disjoint bit manipulation" micro-benchmark with a mutex around its accesses, as in section 6.2 of Portend+.
// expect: none
#include <pthread.h>
#include <stdio.h>

enum { VALID = 1, REFERENCED = 2, PREFETCHED = 4 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned bits = VALID;

static void *reference(void *arg) {
    pthread_mutex_lock(&lock);
    bits |= REFERENCED;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void *prefetch(void *arg) {
    pthread_mutex_lock(&lock);
    bits |= PREFETCHED;
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, reference, NULL);
    pthread_create(&b, NULL, prefetch, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    puts(bits & VALID ? "entry is valid" : "entry is invalid");
    return 0;
}
