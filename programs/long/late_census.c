// Model-labelled. A janitor that misses the last tick may stop before it sweeps again, so only the other order can print three sweeps. That shows only if the session, which is usually long over by then, reports late.
// expect: tick output-differs
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, table = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_over;
static int tick, sweeps;
static long served;

static void *janitor(void *unused) {
    for (int last = 0; !is_over; usleep(300000)) {
        int now = tick; // race:tick
        if (now != last) {
            pthread_mutex_lock(&lock);
            sweeps++;
            pthread_mutex_unlock(&lock);
        }
        last = now;
    }
    return NULL;
}

static void serve(int requests) {
    for (int i = 0; i < requests; i++) {
        pthread_mutex_lock(&table);
        served++;
        pthread_mutex_unlock(&table);
    }
}

static void *session(void *unused) {
    puts("hello");
    serve(2000);
    pthread_mutex_lock(&lock);
    int seen = sweeps;
    pthread_mutex_unlock(&lock);
    printf("%d sweeps\n", seen);
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, janitor, NULL);
    pthread_create(&threads[1], NULL, session, NULL);
    for (int second = 1; second <= 3; second++) {
        serve(2000);
        sleep(1);
        tick = second;
    }
    is_over = 1;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}
