// Model-labelled. Every access is locked, and any fair schedule ends.
// flags: --seed 3
// expect: none
#include <pthread.h>

enum { PUMPS = 4 };

static pthread_mutex_t valve = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t meter = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t roll = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int closed, level, present;

static int is_closed(void) {
    pthread_mutex_lock(&valve);
    int answer = closed;
    pthread_mutex_unlock(&valve);
    return answer;
}

static void *pump(void *unused) {
    pthread_mutex_lock(&roll);
    present++;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&roll);
    while (!is_closed()) {
        pthread_mutex_lock(&meter);
        level = 7;
        pthread_mutex_unlock(&meter);
    }
    return unused;
}

int main(void) {
    pthread_t pumps[PUMPS];
    for (int n = 0; n < PUMPS; n++)
        pthread_create(&pumps[n], NULL, pump, NULL);
    pthread_mutex_lock(&roll);
    while (present < PUMPS)
        pthread_cond_wait(&changed, &roll);
    pthread_mutex_unlock(&roll);
    pthread_mutex_lock(&valve);
    closed = 1;
    pthread_mutex_unlock(&valve);
    for (int n = 0; n < PUMPS; n++)
        pthread_join(pumps[n], NULL);
    return 0;
}
