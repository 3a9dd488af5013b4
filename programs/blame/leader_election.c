// Model-labelled. An atomic exchange picks the leader, so the printed name varies without any race. The racing stores before it leave a name that nobody reads.
// expect: last_seen k-witness-harmless
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_flag taken = ATOMIC_FLAG_INIT;
static const char *leader;
static const char *last_seen;

static void *candidate(void *name) {
    last_seen = name; // race:last_seen
    if (!atomic_flag_test_and_set(&taken))
        leader = name;
    return NULL;
}

int main(void) {
    char *names[4] = {"ash", "birch", "cedar", "dogwood"};
    pthread_t t[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&t[i], NULL, candidate, names[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(t[i], NULL);
    printf("%s leads\n", leader);
    return leader == names[0] ? 0 : 1;
}
