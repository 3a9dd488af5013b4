// Model-labelled. Portend+'s Figure 11. No write of globalx happens before another, so the reader may see any of them, and it prints what it sees.
// flags: --memory-model weak
// expect: x output-differs
// expect: y output-differs
#include <pthread.h>
#include <stdio.h>

static volatile int globalx = -1, globaly;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *thread1(void *arg) {
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    globalx = 3; // race:x
    return NULL;
}

static void *thread2(void *arg) {
    globalx = 0; // race:x
    pthread_mutex_lock(&lock);
    int y = globaly; // race:y
    int x = globalx; // race:x
    pthread_mutex_unlock(&lock);
    printf("(%d, %d)", x, y);
    return NULL;
}

static void *thread3(void *arg) {
    globalx = 2; // race:x
    globaly = 1; // race:y
    return NULL;
}

int main(void) {
    void *(*bodies[])(void *) = {thread1, thread2, thread3};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, bodies[i], NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
