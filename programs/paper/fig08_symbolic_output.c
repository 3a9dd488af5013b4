// Model-labelled. After Portend+ Figure 8. Two threads store different values that nobody reads. Whether the line is printed depends on the input alone.
// args: 01
// expect: owner k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int owner;
static int level;

static void *announcer(void *arg) {
    owner = 1; // race:owner
    if (level >= 0)
        puts("10");
    return NULL;
}

static void *bystander(void *arg) {
    owner = 2; // race:owner
    return NULL;
}

int main(int argc, char **argv) {
    level = argc > 1 ? atoi(argv[1]) : 0;
    pthread_t a, b;
    pthread_create(&a, NULL, announcer, NULL);
    pthread_create(&b, NULL, bystander, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    return 0;
}
