// Model-labelled. Each holder drops its reference behind a release fence, and the last one runs an acquire fence before it reads and frees. ThreadSanitizer ignores fences and reports a race here.
// expect: none
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define HOLDERS 3

struct ballot {
    atomic_int holders;
    atomic_int next_seat;
    int votes[HOLDERS];
};

static void *voter(void *arg) {
    struct ballot *ballot = arg;
    int seat = atomic_fetch_add_explicit(&ballot->next_seat, 1, memory_order_relaxed);
    ballot->votes[seat] = seat + 1;
    atomic_thread_fence(memory_order_release);
    if (atomic_fetch_sub_explicit(&ballot->holders, 1, memory_order_relaxed) == 1) {
        atomic_thread_fence(memory_order_acquire);
        printf("%d votes\n", ballot->votes[0] + ballot->votes[1] + ballot->votes[2]);
        free(ballot);
    }
    return NULL;
}

int main(void) {
    struct ballot *ballot = calloc(1, sizeof *ballot);
    atomic_init(&ballot->holders, HOLDERS);
    pthread_t t[HOLDERS];
    for (int i = 0; i < HOLDERS; i++)
        pthread_create(&t[i], NULL, voter, ballot);
    for (int i = 0; i < HOLDERS; i++)
        pthread_join(t[i], NULL);
    return 0;
}
