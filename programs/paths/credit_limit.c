// Model-labelled. The limit is raised from 700 to 720 while an order is checked. The answer depends on the order only for an amount from 701 to 720.
// stdin: 150
// expect: limit output-differs
#include <pthread.h>
#include <stdio.h>

static int credit_limit = 700;

static void *raise_limit(void *arg) {
    credit_limit = 720; // race:limit
    return NULL;
}

int main(void) {
    int amount;
    if (scanf("%d", &amount) != 1)
        return 2;
    pthread_t t;
    pthread_create(&t, NULL, raise_limit, NULL);
    if (amount <= credit_limit) // race:limit
        puts("approved");
    else
        puts("declined");
    pthread_join(t, NULL);
    return 0;
}
