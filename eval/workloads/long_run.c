// Two threads churn a table of a megabyte for more than 100 million instructions, and then race.
#include <pthread.h>

enum { WORDS = 1 << 17, ROUNDS = 2000, BATCH = 1000 };

static unsigned long table[WORDS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int finished;

static unsigned long mix(unsigned long state) {
    state ^= state << 13;
    state ^= state >> 7;
    return state ^ state << 17;
}

static void churn(unsigned long state) {
    for (int round = 0; round < ROUNDS; round++) {
        pthread_mutex_lock(&lock);
        for (int i = 0; i < BATCH; i++) {
            state = mix(state);
            table[state % WORDS] += state;
        }
        pthread_mutex_unlock(&lock);
    }
}

static void *work(void *seed) {
    churn((unsigned long)seed);
    finished++;
    return 0;
}

int main(void) {
    pthread_t first, second;
    pthread_create(&first, 0, work, (void *)1);
    pthread_create(&second, 0, work, (void *)2);
    pthread_join(first, 0);
    pthread_join(second, 0);
    return 0;
}
