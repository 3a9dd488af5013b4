// Model-labelled. The "redundant writes" micro-benchmark with a mutex around its accesses, as in section 6.2 of Portend+.
// expect: none
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int page_size;

static int probe_page_size(void) {
    return 1 << 12;
}

static void *prober(void *arg) {
    pthread_mutex_lock(&lock);
    page_size = probe_page_size();
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, prober, NULL);
    pthread_create(&b, NULL, prober, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    printf("page size %d\n", page_size);
    return 0;
}
