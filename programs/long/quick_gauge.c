// Model-labelled. The gauge takes five thousand values with nothing else to do, and the one check of it fails for one of them.
// expect: gauge spec-violated
#include <assert.h>
#include <pthread.h>

static int gauge;

static void *fill(void *unused) {
    for (int level = 0; level < 5000; level++)
        gauge = level;
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, fill, NULL);
    assert(gauge != 3217); // race:gauge
    pthread_join(thread, NULL);
    return 0;
}
