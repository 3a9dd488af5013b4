// Model-labelled. Peterson's lock, made of plain variables, is correct under sequential consistency. The till is never touched by both at once, and the sum is the same whoever goes first.
// flags: -O0 --memory-model sc
// expect: till single-ordering
// expect: wants k-witness-harmless
// expect: turn k-witness-harmless
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

static volatile int wants[2];
static volatile int turn;
static int till;

static void enter(int self) {
    wants[self] = 1; // race:wants
    turn = 1 - self; // race:turn
    while (wants[1 - self]) { // race:wants
        if (turn == self) // race:turn
            break;
        sched_yield();
    }
}

static void *cashier(void *arg) {
    int self = *(int *)arg;
    for (int i = 0; i < 2; i++) {
        enter(self);
        till += 10 + self; // race:till
        wants[self] = 0; // race:wants
    }
    return NULL;
}

int main(void) {
    int ids[2] = {0, 1};
    pthread_t a, b;
    pthread_create(&a, NULL, cashier, &ids[0]);
    pthread_create(&b, NULL, cashier, &ids[1]);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    printf("till holds %d\n", till);
    return 0;
}
