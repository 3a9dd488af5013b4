// Model-labelled. Detached uploaders count themselves out without a lock. If a decrement is lost the count never reaches zero, and main polls for ever, counting its polls.
// expect: in_flight spec-violated
#include <pthread.h>
#include <stdio.h>

#define UPLOADS 3

static volatile int in_flight = UPLOADS;
static unsigned long polls;

static void *uploader(void *arg) {
    in_flight--; // race:in_flight
    return NULL;
}

int main(void) {
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
    for (int i = 0; i < UPLOADS; i++) {
        pthread_t t;
        pthread_create(&t, &attr, uploader, NULL);
    }
    pthread_attr_destroy(&attr);
    while (in_flight > 0) // race:in_flight
        polls++;
    puts("all uploaded");
    return 0;
}
