// Model-labelled. A probe switches between two ways to round up to a multiple of 8. The expressions differ, but their values agree for every input.
// stdin: 1234
// expect: use_masks k-witness-harmless
#include <pthread.h>
#include <stdio.h>

static int use_masks;

static void *probe_cpu(void *arg) {
    use_masks = 1; // race:use_masks
    return NULL;
}

static unsigned round_up(unsigned size) {
    if (use_masks) // race:use_masks
        return (size + 7) & ~7u;
    return size + (8 - size % 8) % 8;
}

int main(void) {
    unsigned size;
    if (scanf("%u", &size) != 1)
        return 2;
    pthread_t t;
    pthread_create(&t, NULL, probe_cpu, NULL);
    printf("%u bytes\n", round_up(size));
    pthread_join(t, NULL);
    return 0;
}
