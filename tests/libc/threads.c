// How threads start and end: results, attributes, keys, and a main that leaves first.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_key_t counted, allocated;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_t first, main_thread;
static sem_t gate;

static void count_down(void *value) {
    printf("destructor %ld\n", (long)value);
    pthread_setspecific(counted, (char *)value - 1);
}

static void create_keys(void) {
    puts("once");
    pthread_key_create(&counted, count_down);
    pthread_key_create(&allocated, free);
}

static void leave(void *result) {
    pthread_exit(result);
}

static void *use_keys(void *rounds) {
    pthread_once(&once, create_keys);
    printf("%p %d\n", pthread_getspecific(counted), pthread_equal(pthread_self(), first) != 0);
    pthread_setspecific(counted, rounds);
    pthread_setspecific(allocated, malloc(1));
    errno = EIO;
    leave(rounds);
    return NULL;
}

static void *wait_at_gate(void *result) {
    sem_wait(&gate);
    return result;
}

static void *outlive_main(void *unused) {
    void *result;
    pthread_join(main_thread, &result);
    printf("main left with %ld\n", (long)result);
    return NULL;
}

static void at_exit(void) {
    puts("exit");
}

int main(void) {
    void *result;
    for (long rounds = 2; rounds <= 6; rounds += 4) {
        pthread_create(&first, NULL, use_keys, (void *)rounds);
        pthread_join(first, &result);
        printf("%ld %d\n", (long)result, errno == EIO);
    }

    pthread_t thread;
    char name[16];
    sem_init(&gate, 0, 0);
    pthread_create(&thread, NULL, wait_at_gate, "result");
    printf("%d ", pthread_setname_np(thread, "a name that is too long"));
    pthread_setname_np(thread, "waiter");
    pthread_getname_np(thread, name, sizeof name);
    printf("%s %d %d\n", name, pthread_tryjoin_np(thread, NULL),
           pthread_join(pthread_self(), NULL));
    sem_post(&gate);
    pthread_join(thread, &result);
    puts(result);

    pthread_attr_t attributes;
    size_t size;
    int state;
    pthread_attr_init(&attributes);
    printf("%d ", pthread_attr_setstacksize(&attributes, 1));
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_getdetachstate(&attributes, &state);
    printf("%zu %d\n", size, state);

    main_thread = pthread_self();
    atexit(at_exit);
    pthread_create(&thread, &attributes, outlive_main, NULL);
    pthread_attr_destroy(&attributes);
    printf("%d\n", pthread_detach(thread));
    pthread_exit((void *)9);
}
