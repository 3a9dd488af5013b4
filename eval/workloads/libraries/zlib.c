// Each thread compresses a text of its own with the system's zlib, and expands it again.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { THREADS = 2, SIZE = 4000 };

struct job {
    int level;
    uLong packed_size, checksum;
    int is_same;
};

static void *work(void *argument) {
    struct job *job = argument;
    unsigned char text[SIZE], packed[2 * SIZE], again[SIZE];
    for (int i = 0; i < SIZE; i++)
        text[i] = "a race is two accesses "[i * i / 97 % 23];
    uLongf size = SIZE;
    job->packed_size = sizeof packed;
    compress2(packed, &job->packed_size, text, SIZE, job->level);
    job->checksum = crc32(0, packed, job->packed_size);
    job->is_same = uncompress(again, &size, packed, job->packed_size) == Z_OK && !memcmp(text, again, SIZE);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    struct job jobs[THREADS] = {{.level = 1}, {.level = 9}};
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &jobs[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("%lu bytes, crc %08lx, same %d\n", jobs[i].packed_size, jobs[i].checksum, jobs[i].is_same);
    }
}
