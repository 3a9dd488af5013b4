// Model-labelled. The transfers lock in opposite orders and can deadlock whatever the race does. The race is on a debugging mark that is stored before any lock and never read.
// expect: last_source k-witness-harmless
#include <pthread.h>
#include <stdio.h>

struct account {
    pthread_mutex_t lock;
    int balance;
};

static struct account accounts[2] = {{PTHREAD_MUTEX_INITIALIZER, 50}, {PTHREAD_MUTEX_INITIALIZER, 80}};
static int last_source;

static void *transfer(void *arg) {
    int source = *(int *)arg;
    struct account *from = &accounts[source], *to = &accounts[1 - source];
    last_source = source; // race:last_source
    pthread_mutex_lock(&from->lock);
    pthread_mutex_lock(&to->lock);
    from->balance -= 10;
    to->balance += 10;
    pthread_mutex_unlock(&to->lock);
    pthread_mutex_unlock(&from->lock);
    return NULL;
}

int main(void) {
    int sources[2] = {0, 1};
    pthread_t a, b;
    pthread_create(&a, NULL, transfer, &sources[0]);
    pthread_create(&b, NULL, transfer, &sources[1]);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    printf("balances %d and %d\n", accounts[0].balance, accounts[1].balance);
    return 0;
}
