// Model-labelled. After Portend+ Figure 6. In "hash" mode the request number is read once and any value is safe. In any other mode it is checked and read again, so the last increment can push the index past the array.
// args: hash
// expect: request_id spec-violated
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define SLOTS 32
#define BUCKETS 8

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int request_id;
static int use_buckets;
static int buckets[BUCKETS];
static int slots[SLOTS];

static void *serve(void *arg) {
    for (int i = 0; i < SLOTS; i++) {
        pthread_mutex_lock(&lock);
        request_id++; // race:request_id
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

static void *sample(void *arg) {
    if (use_buckets) {
        int id = request_id; // race:request_id
        buckets[id % BUCKETS] = 1;
    } else if (request_id < SLOTS) { // race:request_id
        slots[request_id] = 1; // race:request_id
    }
    return NULL;
}

int main(int argc, char **argv) {
    use_buckets = argc > 1 && strcmp(argv[1], "hash") == 0;
    pthread_t server, sampler;
    pthread_create(&server, NULL, serve, NULL);
    pthread_create(&sampler, NULL, sample, NULL);
    pthread_join(server, NULL);
    pthread_join(sampler, NULL);
    printf("served %d requests\n", request_id);
    return 0;
}
