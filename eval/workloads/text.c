// Two threads count and hash the words of a text, byte by byte.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel.h"

#define SIZE (1 << 18)
#define PASSES (48 * SCALE)

static char text[SIZE];

static void *count_words(void *result) {
    unsigned *buckets = calloc(1024, sizeof *buckets), hash = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        note_progress(pass);
        for (int i = 0; i < SIZE; i++) {
            if (text[i] != ' ') {
                hash = hash * 31 + text[i];
            } else {
                buckets[hash % 1024]++;
                hash = 0;
            }
        }
    }
    *(unsigned *)result = buckets[97];
    free(buckets);
    return NULL;
}

int main(void) {
    unsigned state = 1, results[2];
    for (int i = 0; i < SIZE; i++) {
        state = state * 1103515245 + 12345;
        text[i] = (state >> 16) % 6 ? 'a' + (state >> 20) % 26 : ' ';
    }
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, count_words, &results[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%u %u\n", results[0], results[1]);
    return 0;
}
