// Model-labelled. Portend+'s "all values valid" micro-benchmark. The threads store different alignments. Either passes the assertion and divides the size, so the same size is printed.
// expect: alignment k-witness-harmless
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

static int alignment = 4;

static void *tune_for_scalars(void *arg) {
    alignment = 8; // race:alignment
    return NULL;
}

static void *tune_for_vectors(void *arg) {
    alignment = 32; // race:alignment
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
