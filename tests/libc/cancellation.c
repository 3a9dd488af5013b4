// Cancellation at each sort of point, and what it runs on the way out.
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static pthread_t main_thread;
static sem_t ready, requested, never;

static void say(void *text) { printf("  %s\n", (char *)text); }
static void unlock(void *unused) { printf("  unlock: %s\n", strerror(pthread_mutex_unlock(&mutex))); }

static void in_sleep(void) { sem_post(&ready), sleep(1000); }
static void in_semaphore(void) { sem_post(&ready), sem_wait(&never); }
static void in_pause(void) { sem_post(&ready), pause(); }
static void in_join(void) { sem_post(&ready), pthread_join(main_thread, 0); }
static void in_once(void) { pthread_once(&once, in_pause); }

static void in_condition(void) {
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, 0);
    sem_post(&ready);
    for (;;) pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(0);
}

static void once_enabled(void) {
    int old;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, 0);
    sem_post(&ready), sem_wait(&requested);
    pthread_testcancel();
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &old);
    pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
    printf("  alive, was disabled %d\n", old == PTHREAD_CANCEL_DISABLE);
    pthread_testcancel();
}

static void in_a_loop(void) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, 0);
    sem_post(&ready);
    for (volatile unsigned long count = 0;; count++) {}
}

static void by_itself(void) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, 0);
    sem_post(&ready), sem_wait(&requested);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, 0);
    pthread_exit(0);
}

static void *victim(void *body) {
    pthread_setspecific(key, "key");
    pthread_cleanup_push(say, "outer");
    pthread_cleanup_push(say, "popped");
    pthread_cleanup_pop(0);
    pthread_cleanup_push(say, "inner");
    ((void (*)(void))body)();
    puts("not reached");
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
    return 0;
}

#define CANCEL(body) cancel(#body, body)
static void cancel(const char *name, void (*body)(void)) {
    pthread_t thread;
    void *result;
    puts(name);
    sem_init(&requested, 0, 0);
    pthread_create(&thread, 0, victim, body);
    sem_wait(&ready);
    usleep(100);
    pthread_cancel(thread);
    sem_post(&requested);
    pthread_join(thread, &result);
    printf("  cancelled %d\n", result == PTHREAD_CANCELED);
}

static void run_again(void) { puts("the routine runs again"); }

static void *outlive_main(void *unused) {
    void *result;
    pthread_cancel(main_thread);
    pthread_join(main_thread, &result);
    printf("main is cancelled %d\n", result == PTHREAD_CANCELED);
    return 0;
}

int main(void) {
    pthread_mutexattr_t checking;
    pthread_mutexattr_init(&checking);
    pthread_mutexattr_settype(&checking, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&mutex, &checking);
    pthread_key_create(&key, say);
    sem_init(&ready, 0, 0), sem_init(&never, 0, 0);
    main_thread = pthread_self();
    CANCEL(in_sleep), CANCEL(in_semaphore), CANCEL(in_pause), CANCEL(in_join), CANCEL(in_once);
    CANCEL(in_condition), CANCEL(once_enabled), CANCEL(in_a_loop), CANCEL(by_itself);
    pthread_once(&once, run_again);
    printf("%s\n", strerror(pthread_setcancelstate(7, 0)));
    pthread_t last;
    pthread_create(&last, 0, outlive_main, 0);
    victim(in_pause);
}
