// Model-labelled. The monitor reads the level once, and only one of its two thousand values raises the alarm. The logger shares nothing with either.
// expect: level output-differs
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static int level, entries;

static void work(long turns) {
    for (volatile long turn = 0; turn < turns; turn++) {}
}

static void *sensor(void *unused) {
    for (int round = 0; round < 2000; round++) {
        work(300);
        level = round * 37 % 1999;
    }
    return NULL;
}

static void *monitor(void *unused) {
    work(150000);
    if (level == 1234) // race:level
        puts("alarm");
    return NULL;
}

static void *logger(void *unused) {
    for (int round = 0; round < 200; round++) {
        pthread_mutex_lock(&log_lock);
        entries++;
        pthread_mutex_unlock(&log_lock);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[3];
    pthread_create(&threads[0], NULL, sensor, NULL);
    pthread_create(&threads[1], NULL, monitor, NULL);
    pthread_create(&threads[2], NULL, logger, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
