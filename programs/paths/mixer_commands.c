// Model-labelled. Each input letter is a command, and the default is restored at the end. Only 'm' makes the channel count zero for a moment, and the mixer divides by it.
// stdin: ss
// expect: channels spec-violated
#include <pthread.h>
#include <stdio.h>

static int channels = 2;
static int gain;

static void *mixer(void *arg) {
    gain = 240 / channels; // race:channels
    return NULL;
}

static int channels_for(int command) {
    switch (command) {
    case 'o':
        return 1;
    case 'q':
        return 4;
    case 'f':
        return 6;
    case 'm':
        return 0;
    default:
        return 2;
    }
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, mixer, NULL);
    for (int c = getchar(); c != EOF && c != '\n'; c = getchar())
        channels = channels_for(c); // race:channels
    channels = 2; // race:channels
    pthread_join(t, NULL);
    puts("mixed");
    return 0;
}
