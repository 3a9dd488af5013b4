// Two threads build, search and free binary trees.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel.h"

#define ROUNDS (60 * SCALE)
#define KEYS 4000

struct node {
    struct node *left, *right;
    unsigned key;
};

static struct node *insert(struct node *tree, unsigned key) {
    if (!tree) {
        tree = calloc(1, sizeof *tree);
        tree->key = key;
    } else if (key < tree->key) {
        tree->left = insert(tree->left, key);
    } else {
        tree->right = insert(tree->right, key);
    }
    return tree;
}

static long destroy(struct node *tree) {
    if (!tree)
        return 0;
    long sum = tree->key + destroy(tree->left) + destroy(tree->right);
    free(tree);
    return sum;
}

static void *grow(void *seed) {
    unsigned state = (unsigned long)seed;
    long sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        note_progress(sum);
        struct node *tree = NULL;
        for (int i = 0; i < KEYS; i++)
            tree = insert(tree, (state = state * 1103515245 + 12345) >> 8);
        sum += destroy(tree);
    }
    return (void *)sum;
}

int main(void) {
    pthread_t threads[2];
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, grow, (void *)i);
    for (int i = 0; i < 2; i++) {
        void *sum;
        pthread_join(threads[i], &sum);
        printf("%ld\n", (long)sum);
    }
    return 0;
}
