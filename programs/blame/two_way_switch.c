// Model-labelled. The lamp shows the parity of two racing switches, so either order of one race can print either word. With the other race fixed, each flips the word. The wear mark is never read.
// expect: upstairs output-differs
// expect: downstairs output-differs
// expect: wear k-witness-harmless
#include <pthread.h>
#include <stdio.h>

static int upstairs, downstairs;
static int last_worn;

static void *flip_upstairs(void *arg) {
    upstairs = 1; // race:upstairs
    last_worn = 1; // race:wear
    return NULL;
}

static void *flip_downstairs(void *arg) {
    downstairs = 1; // race:downstairs
    last_worn = 2; // race:wear
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, flip_upstairs, NULL);
    pthread_create(&b, NULL, flip_downstairs, NULL);
    int lit = upstairs; // race:upstairs
    lit ^= downstairs; // race:downstairs
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    puts(lit ? "lamp on" : "lamp off");
    return 0;
}
