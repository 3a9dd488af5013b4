// Model-labelled. The wait looks like a spin on a flag, but gives up after 40 polls, far less than a second. The answer can then be read before it is written, and the last poll decides whether it is printed as unconfirmed.
// expect: answer output-differs
// expect: answered output-differs
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static int answer;
static volatile int answered;

static void *lookup(void *arg) {
    answer = 53; // race:answer
    answered = 1; // race:answered
    return NULL;
}

int main(void) {
    pthread_t t;
    int timed_out = 1;
    pthread_create(&t, NULL, lookup, NULL);
    for (int tries = 0; tries < 40 && timed_out; tries++) {
        usleep(10);
        timed_out = !answered; // race:answered
    }
    printf("port %d%s\n", answer, timed_out ? " (unconfirmed)" : ""); // race:answer
    pthread_join(t, NULL);
    return 0;
}
