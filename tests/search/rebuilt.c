// Each round builds a list in one loop and frees it in another, so only both together are worth skipping.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *next;
    unsigned long value;
};

static void *work(void *seed) {
    unsigned long sum = (unsigned long)seed;
    for (int round = 0; round < 6; round++) {
        struct node *list = NULL;
        sched_yield();
        for (int count = 0; count < 1500; count++) {
            struct node *node = malloc(sizeof *node);
            for (int step = 0; step < 22; step++)
                sum = sum * 31 + step;
            *node = (struct node){list, sum};
            list = node;
        }
        for (struct node *next; list; list = next) {
            next = list->next;
            sum += list->value;
            free(list);
        }
    }
    return (void *)sum;
}

int main(void) {
    pthread_t other;
    void *sum;
    pthread_create(&other, NULL, work, (void *)1);
    printf("%p\n", work(NULL));
    pthread_join(other, &sum);
    printf("%p\n", sum);
}
