// Model-labelled. A heartbeat is stored as seconds and nanoseconds. A reader that pairs the old seconds with the new nanoseconds, which only matters when the second has just changed, sees time go back.
// expect: beat output-differs
#include <pthread.h>
#include <stdio.h>

static struct { long sec, nsec; } beat = {100, 0};

static void *merger(void *arg) {
    long clock = 100 * 1000000000l;
    unsigned h = 0;
    for (int chunk = 0; chunk < 300; chunk++) {
        for (int i = 0; i < 1000; i++)
            h = h * 31 + i;
        clock += 4000000;
        beat.nsec = clock % 1000000000; // race:beat
        beat.sec = clock / 1000000000; // race:beat
    }
    return (void *)(long)h;
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, merger, NULL);
    long last = 0;
    unsigned h = 0;
    int warned = 0;
    for (int look = 0; look < 200; look++) {
        for (int i = 0; i < 1000; i++)
            h = h * 17 + i;
        long sec = beat.sec; // race:beat
        long now = sec * 1000000000 + beat.nsec; // race:beat
        if (now < last && !warned++)
            fputs("time went backwards\n", stderr);
        last = now;
    }
    pthread_join(t, NULL);
    puts("merged");
    return 0;
}
