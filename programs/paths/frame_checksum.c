// Model-labelled. A frame whose checksum is 0x4f, such as "quit", closes the channel and frees its buffer. The sender can have seen the channel open just before, and then writes to freed memory.
// stdin: ping
// expect: channel spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int channel_open = 1;
static char *outgoing;

static void *sender(void *arg) {
    if (channel_open) // race:channel
        outgoing[0] = 'k'; // race:channel
    return NULL;
}

int main(void) {
    char frame[16] = {0};
    if (!fgets(frame, sizeof frame, stdin))
        return 2;
    unsigned char sum = 0;
    for (int i = 0; i < 4; i++)
        sum = sum * 31 + frame[i];
    int keep = sum != 0x4f;

    outgoing = calloc(32, 1);
    pthread_t t;
    pthread_create(&t, NULL, sender, NULL);
    channel_open = keep; // race:channel
    if (!keep)
        free(outgoing); // race:channel
    pthread_join(t, NULL);
    if (keep)
        free(outgoing);
    return 0;
}
