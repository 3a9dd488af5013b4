// Model-labelled. The table is gone in one round of the writer, and the reader trusts it in one round of its own. A read just before the write that restores it crashes, and one just after cannot.
// expect: clear spec-violated
// expect: restore spec-violated
#include <pthread.h>

static int sum, table, *current = &table;

static void *writer(void *unused) {
    for (int round = 0; round < 200; round++) {
        current = round == 74 ? NULL : &table; // race:clear
        current = &table; // race:restore
    }
    return NULL;
}

static void *reader(void *unused) {
    for (int round = 0; round < 200; round++) {
        int *seen = current;
        if (round == 133 || seen)
            sum += *seen;
    }
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, writer, NULL);
    pthread_create(&threads[1], NULL, reader, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return sum;
}
