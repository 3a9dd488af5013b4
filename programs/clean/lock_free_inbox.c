// Model-labelled. Senders publish nodes with a releasing compare-and-swap, and main takes the whole list with an acquiring exchange. A sender never reads another's node.
// expect: none
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#define SENDERS 3

struct letter {
    struct letter *next;
    int value;
};

static struct letter *_Atomic inbox;

static void *sender(void *arg) {
    struct letter *letter = malloc(sizeof *letter);
    struct letter *top = atomic_load_explicit(&inbox, memory_order_relaxed);
    letter->value = (int)(intptr_t)arg;
    do
        letter->next = top;
    while (!atomic_compare_exchange_weak_explicit(&inbox, &top, letter, memory_order_release,
                                                  memory_order_relaxed));
    return NULL;
}

int main(void) {
    pthread_t t[SENDERS];
    for (intptr_t i = 0; i < SENDERS; i++)
        pthread_create(&t[i], NULL, sender, (void *)(i + 1));
    int received = 0, sum = 0;
    while (received < SENDERS) {
        struct letter *letter = atomic_exchange_explicit(&inbox, NULL, memory_order_acquire);
        while (letter != NULL) {
            struct letter *next = letter->next;
            sum += letter->value;
            received++;
            free(letter);
            letter = next;
        }
        sched_yield();
    }
    for (int i = 0; i < SENDERS; i++)
        pthread_join(t[i], NULL);
    assert(sum == 6);
    return 0;
}
