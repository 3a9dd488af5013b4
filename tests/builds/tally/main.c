#include <pthread.h>
#include <stdio.h>

#include "tally.h"

static int step(void) { return 1; }

static void *work(void *unused) {
    tally_add(step());
    return unused;
}

int main(void) {
    pthread_t first, second;
    pthread_create(&first, 0, work, 0);
    pthread_create(&second, 0, work, 0);
    pthread_join(first, 0);
    pthread_join(second, 0);
    printf("%s\n", tally_name());
    return tally_get() == 0;
}
