// Model-labelled. The acceptor reads the count of open sessions without its lock, and turns a client away if it is at the limit.
// expect: open output-differs
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long open_sessions;

static void *session(void *arg) {
    unsigned h = 0;
    for (int i = 0; i < 30000; i++)
        h = h * 31 + i;
    pthread_mutex_lock(&stats_lock);
    open_sessions--; // race:open
    pthread_mutex_unlock(&stats_lock);
    return (void *)(long)h;
}

int main(void) {
    pthread_t t[5];
    int n = 0;
    for (int client = 0; client < 5; client++) {
        unsigned h = 0;
        for (int i = 0; i < 200000; i++)
            h = h * 17 + i;
        if (open_sessions >= 4) { // race:open
            printf("client %d: too many sessions\n", client);
            continue;
        }
        pthread_mutex_lock(&stats_lock);
        open_sessions++;
        pthread_mutex_unlock(&stats_lock);
        pthread_create(&t[n++], NULL, session, NULL);
    }
    while (n)
        pthread_join(t[--n], NULL);
    puts("done");
    return 0;
}
