// Model-labelled. Portend+'s "disjoint bit manipulation" micro-benchmark. The threads set different bits of one word. Either update can be lost, but only a third bit is printed, and every store keeps it.
// expect: bits k-witness-harmless
#include <pthread.h>
#include <stdio.h>

enum { VALID = 1, REFERENCED = 2, PREFETCHED = 4 };

static unsigned bits = VALID;

static void *reference(void *arg) {
    bits |= REFERENCED; // race:bits
    return NULL;
}

static void *prefetch(void *arg) {
    bits |= PREFETCHED; // race:bits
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
