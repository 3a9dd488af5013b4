// Long computations that use the heap in many ways.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned turns;

struct node {
    struct node *next;
    unsigned value, unwritten;
};

static unsigned mix(unsigned hash) {
    for (unsigned i = 0; i < 150; i++) hash = hash * 31 + i;
    return hash;
}

static struct node *list_of(unsigned length) {
    struct node *list = NULL;
    while (length--) {
        struct node *node = length % 2 ? malloc(sizeof *node) : calloc(1, sizeof *node);
        node->next = list, node->value = mix(length), list = node;
    }
    return list;
}

static unsigned consume(struct node *list) {
    unsigned sum = 0;
    for (struct node *next; list; list = next) sum += list->value, next = list->next, free(list);
    return sum;
}

static unsigned take_turn(void) {
    pthread_mutex_lock(&lock);
    unsigned turn = turns++;
    pthread_mutex_unlock(&lock);
    return turn;
}

static void *work(void *unused) {
    unsigned hash = 0, *grown = NULL;
    for (unsigned round = 0; round < 30; round++) hash += consume(list_of(20));
    struct node *kept = list_of(200);
    take_turn();
    hash += consume(kept);
    for (unsigned i = 0; i < 200; i++) grown = realloc(grown, 4 * (i + 1)), grown[i] = mix(i);
    take_turn();
    // These are more than the quarantine holds.
    for (unsigned i = 0; i < 80; i++) {
        volatile unsigned *large = malloc(4 << 20);
        for (unsigned j = 0; j < 20; j++) *large = mix(hash), hash += *large;
        free((void *)large);
    }
    // Where the later blocks lie depends on the schedule.
    free(malloc(take_turn() % 2 * 5000));
    for (unsigned round = 0; round < 5; round++) hash += consume(list_of(20));
    printf("%u %u\n", hash, grown[199]);
    free(grown);
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    for (int n = 0; n < 2; n++) pthread_create(threads + n, NULL, work, NULL);
    for (int n = 0; n < 2; n++) pthread_join(threads[n], NULL);
}
