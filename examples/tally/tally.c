#include "tally.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total;

void tally_add(int amount) {
    pthread_mutex_lock(&lock);
    total += amount;
    pthread_mutex_unlock(&lock);
}

void tally_add_batch(const int *amounts, int count) {
    long sum = 0;
    for (int index = 0; index < count; index++)
        sum += amounts[index];
    total += sum;
}

long tally_total(void) { return total; }
