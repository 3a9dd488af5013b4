// Model-labelled. After Portend+ Figure 14(d). The writer polls a plain flag that is raised after the block is filled, so the block is never read early.
// expect: block single-ordering
// expect: finished k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char block[16];
static volatile int finished;

static void *decompressor(void *arg) {
    strcpy(block, "plain text\n"); // race:block
    finished = 1; // race:finished
    return NULL;
}

static void *writer(void *arg) {
    while (!finished) // race:finished
        usleep(500);
    printf("%s", block); // race:block
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, decompressor, NULL);
    pthread_create(&b, NULL, writer, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    return 0;
}
