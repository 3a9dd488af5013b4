#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "tally.h"

static void *add_single(void *unused) {
    tally_add(6);
    return NULL;
}

static void *add_batch(void *unused) {
    tally_add_batch((int[]){1, 2, 3}, 3);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 2 || !strcmp(argv[1], "empty"))
        return tally_total() != 0;
    pthread_t other;
    pthread_create(&other, NULL, strcmp(argv[1], "batches") ? add_single : add_batch, NULL);
    add_single(NULL);
    pthread_join(other, NULL);
    assert(tally_total() == 12);
}
