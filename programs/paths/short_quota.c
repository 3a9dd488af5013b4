// Model-labelled. The quota moves from 100 to 250 while a request is checked. Only a request of three digits could tell them apart, and the argument has two characters.
// args: 42
// expect: quota k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int quota = 100;

static void *upgrade_plan(void *arg) {
    quota = 250; // race:quota
    return NULL;
}

static void admit(int request) {
    if (request > quota) // race:quota
        abort();
    printf("admitted %d\n", request);
}

int main(int argc, char **argv) {
    int request = argc > 1 ? atoi(argv[1]) : 1;
    pthread_t t;
    pthread_create(&t, NULL, upgrade_plan, NULL);
    admit(request);
    pthread_join(t, NULL);
    return 0;
}
