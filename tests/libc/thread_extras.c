// C11 threads, futexes, robust mutexes, named semaphores, attributes and thread-local destructors.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
#define CODE(call) printf("%s: %s\n", #call, strerror(call))
static void show(const char *call, long result) {
    printf("%s = %ld (%s)\n", call, result, strerror(errno));
}

static void in_thread(void *(*body)(void *), pthread_attr_t *attributes) {
    pthread_t thread;
    pthread_create(&thread, attributes, body, 0);
    pthread_join(thread, 0);
}

static mtx_t guard;
static cnd_t changed;
static tss_t slot;
static once_flag flag = ONCE_FLAG_INIT;
static int arrivals;

static void say(void *text) { puts(text); }
static void first(void) { puts("once"); }

static int arrive(void *result) {
    call_once(&flag, first);
    tss_set(slot, "destroyed");
    mtx_lock(&guard);
    arrivals++;
    cnd_broadcast(&changed);
    mtx_unlock(&guard);
    if (result) thrd_exit(-5);
    return -6;
}

static void c11(void) {
    thrd_t threads[2];
    int results[2];
    mtx_init(&guard, mtx_timed), cnd_init(&changed), tss_create(&slot, say);
    mtx_lock(&guard);
    for (int i = 0; i < 2; i++) thrd_create(&threads[i], arrive, i ? 0 : &guard);
    while (arrivals < 2) cnd_wait(&changed, &guard);
    for (int i = 0; i < 2; i++) thrd_join(threads[i], &results[i]);
    printf("results %d %d\n", results[0], results[1]);
    SHOW(mtx_trylock(&guard) == thrd_busy);
    SHOW(cnd_timedwait(&changed, &guard, &(struct timespec){1}) == thrd_timedout);
    SHOW(mtx_timedlock(&guard, &(struct timespec){1}) == thrd_timedout);
    SHOW(thrd_sleep(&(struct timespec){0, 1000}, 0));
    SHOW(thrd_sleep(&(struct timespec){0, -1}, 0));
    SHOW(thrd_equal(thrd_current(), thrd_current()));
    mtx_unlock(&guard), mtx_destroy(&guard);
    mtx_init(&guard, mtx_plain | mtx_recursive);
    SHOW(mtx_lock(&guard) + mtx_trylock(&guard));
}

static int word, other;
static long futex(int *address, int operation, int value, void *time, int bits) {
    return syscall(SYS_futex, address, operation | FUTEX_PRIVATE_FLAG, value, time, &other, bits);
}

static void *wait_for_bit(void *unused) { return (void *)futex(&word, FUTEX_WAIT_BITSET, 0, 0, 2); }

static void futexes(void) {
    pthread_t waiter;
    SHOW(futex(&word, FUTEX_WAIT, 1, 0, 0));
    SHOW(futex(&word, FUTEX_WAIT, 0, &(struct timespec){0, 1000}, 0));
    SHOW(futex(&word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &(struct timespec){1}, -1));
    SHOW(futex(&word, FUTEX_WAIT_BITSET, 0, 0, 0));
    SHOW(futex(&word, FUTEX_WAKE, 1, 0, 0));
    SHOW(futex(&word, FUTEX_CMP_REQUEUE, 0, (void *)1, 5));
    pthread_create(&waiter, 0, wait_for_bit, 0);
    while (futex(&word, FUTEX_CMP_REQUEUE, 0, (void *)1, 0) == 0) sched_yield();
    SHOW(futex(&word, FUTEX_WAKE, 1, 0, 0));
    SHOW(futex(&other, FUTEX_WAKE_BITSET, 1, 0, 1));
    SHOW(futex(&other, FUTEX_WAKE_BITSET, 9, 0, 3));
    pthread_join(waiter, 0);
    SHOW(syscall(SYS_gettid) == getpid());
}

static pthread_mutex_t robust;
static void *die_holding(void *unused) { return (void *)(long)pthread_mutex_lock(&robust); }

static void robust_mutexes(void) {
    pthread_mutexattr_t attributes;
    int type;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_gettype(&attributes, &type);
    printf("type %d\n", type);
    pthread_mutex_init(&robust, &attributes);
    in_thread(die_holding, 0);
    CODE(pthread_mutex_lock(&robust));
    CODE(pthread_mutex_consistent(&robust));
    CODE(pthread_mutex_consistent(&robust));
    CODE(pthread_mutex_unlock(&robust));
    in_thread(die_holding, 0);
    CODE(pthread_mutex_trylock(&robust));
    CODE(pthread_mutex_unlock(&robust));
    CODE(pthread_mutex_lock(&robust));
}

static pthread_rwlock_t fair = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static void *write_once(void *unused) {
    pthread_rwlock_wrlock(&fair), puts("written"), pthread_rwlock_unlock(&fair);
    return 0;
}

static void preferred_writers(void) {
    pthread_t writer;
    pthread_rwlock_rdlock(&fair);
    pthread_create(&writer, 0, write_once, 0);
    while (pthread_rwlock_tryrdlock(&fair) == 0) pthread_rwlock_unlock(&fair), sched_yield();
    puts("readers are kept out");
    pthread_rwlock_unlock(&fair);
    pthread_join(writer, 0);
}

static void named_semaphores(void) {
    char name[40];
    sprintf(name, "/forebode-test-%d", getpid());
    SHOW(sem_open(name, 0) == SEM_FAILED);
    sem_t *made = sem_open(name, O_CREAT, 0600, 1);
    SHOW(sem_open(name, O_CREAT | O_EXCL, 0600, 1) == SEM_FAILED);
    printf("same %d\n", sem_open(name, 0) == made);
    SHOW(sem_unlink(name));
    SHOW(sem_unlink(name));
    SHOW(sem_trywait(made));
    SHOW(sem_trywait(made));
    SHOW(sem_close(made) + sem_close(made));
}

int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
extern void *__dso_handle;

static void *look_at_itself(void *unused) {
    pthread_attr_t attributes;
    size_t size, guard;
    char *base, name[16];
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&base, &size);
    pthread_attr_getguardsize(&attributes, &guard);
    printf("stack %d, guard %d, inside %d\n", size >= 16 << 20, guard >= 8192, name > base && name < base + size);
    prctl(PR_SET_NAME, "a name that is far too long");
    pthread_getname_np(pthread_self(), name, sizeof name);
    puts(name);
    tss_set(slot, "the key comes last");
    __cxa_thread_atexit_impl(say, "older local", &__dso_handle);
    __cxa_thread_atexit_impl(say, "newer local", &__dso_handle);
    return 0;
}

static void attributes(void) {
    pthread_attr_t attributes;
    struct sched_param parameters;
    cpu_set_t processors;
    clockid_t clock;
    int policy;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16 << 20), pthread_attr_setguardsize(&attributes, 5000);
    in_thread(look_at_itself, &attributes);
    CODE(pthread_attr_setscope(&attributes, PTHREAD_SCOPE_PROCESS));
    CODE(pthread_attr_setschedparam(&attributes, &(struct sched_param){5}));
    CODE(pthread_attr_setschedpolicy(&attributes, SCHED_RR));
    CODE(pthread_attr_setschedparam(&attributes, &(struct sched_param){5}));
    CODE(pthread_getschedparam(pthread_self(), &policy, &parameters));
    printf("%d %d %d\n", policy, parameters.sched_priority, sched_get_priority_max(SCHED_FIFO));
    CODE(pthread_getcpuclockid(pthread_self(), &clock));
    SHOW(clock_gettime(clock, &(struct timespec){0}));
    SHOW(sched_getaffinity(0, sizeof processors, &processors));
    SHOW(CPU_COUNT(&processors) > 0);
    CPU_ZERO(&processors);
    CODE(pthread_setaffinity_np(pthread_self(), sizeof processors, &processors));
}

static void last(void) { puts("exit handler"); }

int main(void) {
    c11(), futexes(), robust_mutexes(), preferred_writers(), named_semaphores(), attributes();
    __cxa_thread_atexit_impl(say, "a local of main", &__dso_handle);
    atexit(last);
}
