// Model-labelled. If the command is "index drop" and the index is seen to be stale, the locks are taken against the writer's order and can deadlock. Other commands ignore the flag.
// args: table scan
// expect: stale spec-violated
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static int stale;
static int changes;

static void change(pthread_mutex_t *outer, pthread_mutex_t *inner) {
    pthread_mutex_lock(outer);
    pthread_mutex_lock(inner);
    changes++;
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
}

static void *writer(void *arg) {
    stale = 1; // race:stale
    change(&table_lock, &index_lock);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    pthread_t t;
    pthread_create(&t, NULL, writer, NULL);
    int was_stale = stale; // race:stale
    if (strcmp(argv[1], "index") == 0 && strcmp(argv[2], "drop") == 0 && was_stale)
        change(&index_lock, &table_lock);
    else
        change(&table_lock, &index_lock);
    pthread_join(t, NULL);
    printf("%d changes\n", changes);
    return 0;
}
