// Model-labelled. After Portend+ Figure 14(c). A flush copies the cache's clock while the timer advances it, and the copy is printed.
// expect: clock output-differs
#include <pthread.h>
#include <stdio.h>

static unsigned cache_clock = 100;
static unsigned flushed_before;

static void *timer(void *arg) {
    cache_clock = 101; // race:clock
    return NULL;
}

static void *flush_all(void *arg) {
    flushed_before = cache_clock - 1; // race:clock
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, timer, NULL);
    pthread_create(&b, NULL, flush_all, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    printf("STAT flushed_before %u\n", flushed_before);
    return 0;
}
