// Model-labelled. Harmless with the given argument, and a null dereference with "x". A long tail must not stop the search for it.
// args: a
// expect: target spec-violated
#include <pthread.h>

static int one, two, *target = &one;

static void *peek(void *unused) {
    return (void *)(long)*target; // race:target
}

int main(int argc, char **argv) {
    pthread_t other;
    pthread_create(&other, NULL, peek, NULL);
    target = argv[1][0] == 'x' ? NULL : &two; // race:target
    pthread_join(other, NULL);
    for (volatile int i = 0; i < 10000000; i++) {}
    return 0;
}
