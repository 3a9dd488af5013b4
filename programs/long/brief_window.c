// Model-labelled. The race needs a switch in a short gap near the start of a long run. Either member may lead, and nothing shows which.
// expect: leader k-witness-harmless
#include <pthread.h>

enum { MEMBERS = 4, CHORES = 600000 };

static pthread_mutex_t book = PTHREAD_MUTEX_INITIALIZER;
static long leader, arrivals;

static long busy(long rounds) {
    long sum = 0;
    for (long n = 0; n < rounds; n++)
        sum += n ^ sum;
    return sum;
}

static void *member(void *name) {
    pthread_mutex_lock(&book);
    arrivals++;
    pthread_mutex_unlock(&book);
    busy(200);
    if (!leader) { // race:leader
        pthread_mutex_lock(&book);
        if (!leader)
            leader = (long)name; // race:leader
        pthread_mutex_unlock(&book);
    }
    busy(CHORES);
    return NULL;
}

int main(void) {
    pthread_t club[MEMBERS];
    for (long n = 0; n < MEMBERS; n++)
        pthread_create(&club[n], NULL, member, (void *)(n + 1));
    for (long n = 0; n < MEMBERS; n++)
        pthread_join(club[n], NULL);
    return 0;
}
