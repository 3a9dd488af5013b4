// Model-labelled. A query on the stack is registered for the watchdog and withdrawn before its function returns. A watchdog that loaded the pointer just before reads a dead frame.
// expect: running spec-violated
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

struct query {
    int deadline;
    int rows;
};

static struct query *running;
static pthread_t watchdog_thread;
static int overdue;

static void *watchdog(void *arg) {
    struct query *q = running; // race:running
    if (q != NULL && q->deadline < 10) // race:running
        overdue++;
    return NULL;
}

static int run_query(void) {
    struct query q = {.deadline = 30};
    running = &q;
    pthread_create(&watchdog_thread, NULL, watchdog, NULL);
    usleep(1000);
    q.rows = 12;
    running = NULL; // race:running
    return q.rows;
}

int main(void) {
    int rows = run_query();
    pthread_join(watchdog_thread, NULL);
    printf("%d rows, %d overdue\n", rows, overdue);
    return 0;
}
