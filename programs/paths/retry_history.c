// Model-labelled. The first history slot moves from 0 to 2 while the retries are logged. The stack array holds any count up to 9 from slot 0, but -r 9 from slot 2 overflows it.
// args: -r 3
// expect: first_slot spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int first_slot;

static void *reserve_header(void *arg) {
    first_slot = 2; // race:first_slot
    return NULL;
}

static int log_retries(int retries) {
    int delays[10];
    int slot = first_slot; // race:first_slot
    int waited = 0;
    for (int i = 0; i < retries; i++) {
        delays[slot] = 1 << i;
        waited += delays[slot++];
    }
    return waited;
}

int main(int argc, char **argv) {
    int retries = 1, opt;
    while ((opt = getopt(argc, argv, "r:")) != -1) {
        if (opt != 'r')
            return 2;
        retries = atoi(optarg);
    }
    if (retries > 9)
        return 2;
    pthread_t t;
    pthread_create(&t, NULL, reserve_header, NULL);
    int waited = log_retries(retries);
    pthread_join(t, NULL);
    printf("waited %d ms\n", waited);
    return 0;
}
