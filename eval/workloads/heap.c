// Fills 100 MB of heap in blocks of BLOCK bytes while another thread lives, so that the detector
// remembers all of it. Then changes one byte between each two yields.
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define HEAP 100000000

static void *idle(void *unused) {
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    volatile char *block = NULL;
    for (long filled = 0; filled < HEAP; filled += BLOCK)
        block = memset(malloc(BLOCK), 1, BLOCK);
    for (;;) {
        sched_yield();
        block[BLOCK / 2]++;
    }
}
