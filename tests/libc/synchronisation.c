// Locks, conditions, semaphores and barriers: what they exclude, and how they fail.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>

#define SHOW(call) printf("%s = %d\n", #call, call)

enum { THREADS = 3, ROUNDS = 20 };

static struct timespec *soon(clockid_t clock) {
    static struct timespec time;
    clock_gettime(clock, &time);
    time.tv_sec += (time.tv_nsec + 1000000) / 1000000000;
    time.tv_nsec = (time.tv_nsec + 1000000) % 1000000000;
    return &time;
}

static void mutex_kinds(void) {
    pthread_mutex_t normal = PTHREAD_MUTEX_INITIALIZER, checking;
    pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    SHOW(pthread_mutex_lock(&normal));
    SHOW(pthread_mutex_trylock(&normal));
    SHOW(pthread_mutex_timedlock(&normal, soon(CLOCK_REALTIME)));
    SHOW(pthread_mutex_clocklock(&normal, CLOCK_MONOTONIC, soon(CLOCK_MONOTONIC)));
    SHOW(pthread_mutex_destroy(&normal));
    SHOW(pthread_mutex_unlock(&normal));
    SHOW(pthread_mutex_destroy(&normal));
    SHOW(pthread_mutex_lock(&normal));

    for (int i = 0; i < 2; i++)
        SHOW(pthread_mutex_trylock(&recursive));
    for (int i = 0; i < 3; i++)
        SHOW(pthread_mutex_unlock(&recursive));

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    SHOW(pthread_mutexattr_settype(&attributes, 9));
    SHOW(pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK));
    pthread_mutex_init(&checking, &attributes);
    SHOW(pthread_mutex_unlock(&checking));
    SHOW(pthread_mutex_lock(&checking));
    SHOW(pthread_mutex_lock(&checking));
    SHOW(pthread_mutex_trylock(&checking));

    pthread_condattr_t monotonic;
    pthread_cond_t never;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&never, &monotonic);
    SHOW(pthread_cond_timedwait(&never, &checking, soon(CLOCK_MONOTONIC)));
    SHOW(pthread_cond_timedwait(&never, &checking, &(struct timespec){.tv_nsec = -1}));
    SHOW(pthread_mutex_unlock(&checking));
    SHOW(pthread_cond_wait(&never, &checking));
    SHOW(pthread_cond_destroy(&never));
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static pthread_barrier_t barrier;
static sem_t semaphore;
static int turn, under_rwlock, under_spinlock, under_semaphore, serial, stale, progress[THREADS];

static void failures(void) {
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_tryrdlock(&rwlock));
    SHOW(pthread_rwlock_trywrlock(&rwlock));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, soon(CLOCK_REALTIME)));
    SHOW(pthread_rwlock_unlock(&rwlock) + pthread_rwlock_unlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_tryrdlock(&rwlock));
    SHOW(pthread_rwlock_unlock(&rwlock));
    SHOW(pthread_spin_trylock(&spinlock));
    SHOW(pthread_spin_trylock(&spinlock));
    SHOW(pthread_spin_unlock(&spinlock));
    SHOW(sem_trywait(&semaphore));
    SHOW(sem_trywait(&semaphore) ? errno : 0);
    SHOW(sem_timedwait(&semaphore, soon(CLOCK_REALTIME)) ? errno : 0);
    SHOW(sem_post(&semaphore));
}

static void increment_slowly(int *counter) {
    int before = *counter;
    sched_yield();
    *counter = before + 1;
}

static void *work(void *argument) {
    long id = (long)argument;
    for (int round = 1; round <= ROUNDS; round++) {
        pthread_mutex_lock(&mutex);
        while (turn % THREADS != id)
            pthread_cond_wait(&turn_changed, &mutex);
        increment_slowly(&turn);
        pthread_cond_broadcast(&turn_changed);
        pthread_mutex_unlock(&mutex);

        pthread_rwlock_wrlock(&rwlock);
        increment_slowly(&under_rwlock);
        pthread_rwlock_unlock(&rwlock);
        pthread_spin_lock(&spinlock);
        increment_slowly(&under_spinlock);
        pthread_spin_unlock(&spinlock);
        sem_wait(&semaphore);
        increment_slowly(&under_semaphore);
        sem_post(&semaphore);

        progress[id] = round;
        if (pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD) {
            serial++;
            for (int other = 0; other < THREADS; other++)
                stale += progress[other] != round;
        }
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

int main(void) {
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&barrier, NULL, THREADS);
    sem_init(&semaphore, 0, 1);
    mutex_kinds();
    failures();

    pthread_t threads[THREADS];
    for (long id = 0; id < THREADS; id++)
        pthread_create(&threads[id], NULL, work, (void *)id);
    for (int id = 0; id < THREADS; id++)
        pthread_join(threads[id], NULL);
    printf("%d %d %d %d %d %d\n", turn, under_rwlock, under_spinlock, under_semaphore, serial,
           stale);
}
