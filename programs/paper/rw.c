// Model-labelled. Portend+'s "redundant writes" micro-benchmark. Both threads store the same value, which is read only after the joins.
// expect: page_size k-witness-harmless
#include <pthread.h>
#include <stdio.h>

static int page_size;

static int probe_page_size(void) {
    return 1 << 12;
}

static void *prober(void *arg) {
    page_size = probe_page_size(); // race:page_size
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
