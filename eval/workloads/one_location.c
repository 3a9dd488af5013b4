// One thread writes WRITES values to an atomic, and another reads it as often.
#include <pthread.h>
#include <stdatomic.h>

static atomic_long latest;

static void *reader(void *arg) {
    for (long i = 0; i < WRITES; i++)
        atomic_load_explicit(&latest, memory_order_acquire);
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, reader, NULL);
    for (long i = 0; i < WRITES; i++)
        atomic_store_explicit(&latest, i, memory_order_release);
    pthread_join(thread, NULL);
    return 0;
}
