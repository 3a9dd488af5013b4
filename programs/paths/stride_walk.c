// Model-labelled. The walk around a ring of 8 slots stops when it lands on the target. Stride 1 reaches every slot, but if the stride has become 2 an odd target is never reached.
// args: 4
// expect: stride spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define SLOTS 8

static int stride = 1;

static void *enable_wide_slots(void *arg) {
    stride = 2; // race:stride
    return NULL;
}

static int seek(int target) {
    int step = stride; // race:stride
    int slot = 0;
    while (slot != target)
        slot = (slot + step) % SLOTS;
    return slot;
}

int main(int argc, char **argv) {
    int target = argc > 1 ? atoi(argv[1]) : 0;
    if (target < 0 || target >= SLOTS)
        return 2;
    pthread_t t;
    pthread_create(&t, NULL, enable_wide_slots, NULL);
    int slot = seek(target);
    pthread_join(t, NULL);
    printf("at slot %d\n", slot);
    return 0;
}
