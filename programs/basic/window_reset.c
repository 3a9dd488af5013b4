// Model-labelled. The reporter tests the count and then divides by it. A memset of the statistics between the two makes the divisor zero.
// expect: window spec-violated
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct {
    long requests;
    long total_us;
    long histogram[8];
} window = {4, 1000, {1, 3}};

static long mean_us;

static void *reporter(void *arg) {
    if (window.requests > 0) // race:window
        mean_us = window.total_us / window.requests; // race:window
    return NULL;
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, reporter, NULL);
    usleep(1000);
    memset(&window, 0, sizeof window); // race:window
    pthread_join(t, NULL);
    puts("window closed");
    return 0;
}
