// Hands a variable from one thread to another, once with each kind of synchronisation. Nothing here
// races, so a detector that reports a variable has missed the function that it is named for.
// `triage/measure` runs it under real detectors. With no argument it makes all the hand-offs.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

static struct { const char *name; void (*make)(void); } handoffs[100];
static int count;
static pthread_t taker, giver;
static int is_joined;
// Makes the giver go first. It is relaxed, so it orders nothing.
static atomic_int is_given;

static void await_giver(void) {
    while (!atomic_load_explicit(&is_given, memory_order_relaxed)) usleep(1000);
}

static void join_giver(void) {
    if (!is_joined) pthread_join(giver, NULL);
}

// The giver runs `enter`, writes and runs `give`. The taker runs `take`, reads and runs `leave`.
// It writes too if the name ends in `__then_write`.
#define HANDOFF(id, prepare, enter, give, take, leave)                          \
    static long by_##id;                                                        \
    static void *give_##id(void *unused) {                                      \
        enter; by_##id = 1; give;                                               \
        atomic_store_explicit(&is_given, 1, memory_order_relaxed);              \
        return unused;                                                          \
    }                                                                           \
    static void take_##id(void) {                                               \
        atomic_store_explicit(&is_given, is_joined = 0, memory_order_relaxed);  \
        prepare;                                                                \
        pthread_create(&giver, NULL, give_##id, NULL);                          \
        take;                                                                   \
        if (strstr(#id, "__then_write")) by_##id = 2; else if (!by_##id) abort(); \
        leave;                                                                  \
        join_giver();                                                           \
    }                                                                           \
    __attribute__((constructor)) static void add_##id(void) {                   \
        handoffs[count].name = #id;                                             \
        handoffs[count++].make = take_##id;                                     \
    }
#define LOCKS(name, prepare, first, second, unlock) \
    HANDOFF(name, prepare, first, unlock, await_giver(); second, unlock)
#define MESSAGE(name, prepare, send, receive) HANDOFF(name, prepare, , send, await_giver(); receive, )

static struct timespec real, monotonic;
#define CLOCKED CLOCK_MONOTONIC, &monotonic

// In a hand-off whose name ends in `__first`, it is the giver that calls the function.
// A lock is never used for two hand-offs, since a tool that has lost track of it stays confused.
static pthread_mutex_t *mutex;
#define NEW(pointer, init, ...) pointer = malloc(sizeof *pointer); init(pointer, __VA_ARGS__)
#define NEW_MUTEX NEW(mutex, pthread_mutex_init, NULL)
#define MUTEX(name, first, second) LOCKS(name, NEW_MUTEX, first, second, pthread_mutex_unlock(mutex))
MUTEX(pthread_mutex_lock, pthread_mutex_lock(mutex), pthread_mutex_lock(mutex))
MUTEX(pthread_mutex_trylock, pthread_mutex_lock(mutex), pthread_mutex_trylock(mutex))
MUTEX(pthread_mutex_timedlock, pthread_mutex_lock(mutex), pthread_mutex_timedlock(mutex, &real))
MUTEX(pthread_mutex_clocklock, pthread_mutex_lock(mutex), pthread_mutex_clocklock(mutex, CLOCKED))
MUTEX(pthread_mutex_clocklock__first, pthread_mutex_clocklock(mutex, CLOCKED), pthread_mutex_lock(mutex))

static pthread_rwlock_t *rw;
#define RWLOCK(name, first, second) \
    LOCKS(name, NEW(rw, pthread_rwlock_init, NULL), first, second, pthread_rwlock_unlock(rw))
#define WRLOCK pthread_rwlock_wrlock(rw)
RWLOCK(pthread_rwlock_wrlock, WRLOCK, pthread_rwlock_wrlock(rw))
RWLOCK(pthread_rwlock_rdlock, WRLOCK, pthread_rwlock_rdlock(rw))
RWLOCK(pthread_rwlock_rdlock__then_write, WRLOCK, pthread_rwlock_rdlock(rw))
RWLOCK(pthread_rwlock_trywrlock, WRLOCK, pthread_rwlock_trywrlock(rw))
RWLOCK(pthread_rwlock_tryrdlock, WRLOCK, pthread_rwlock_tryrdlock(rw))
RWLOCK(pthread_rwlock_tryrdlock__then_write, WRLOCK, pthread_rwlock_tryrdlock(rw))
RWLOCK(pthread_rwlock_timedwrlock, WRLOCK, pthread_rwlock_timedwrlock(rw, &real))
RWLOCK(pthread_rwlock_timedrdlock, WRLOCK, pthread_rwlock_timedrdlock(rw, &real))
RWLOCK(pthread_rwlock_timedrdlock__then_write, WRLOCK, pthread_rwlock_timedrdlock(rw, &real))
RWLOCK(pthread_rwlock_timedwrlock__first, pthread_rwlock_timedwrlock(rw, &real), pthread_rwlock_rdlock(rw))
RWLOCK(pthread_rwlock_clockwrlock, WRLOCK, pthread_rwlock_clockwrlock(rw, CLOCKED))
RWLOCK(pthread_rwlock_clockrdlock, WRLOCK, pthread_rwlock_clockrdlock(rw, CLOCKED))
RWLOCK(pthread_rwlock_clockrdlock__then_write, WRLOCK, pthread_rwlock_clockrdlock(rw, CLOCKED))
RWLOCK(pthread_rwlock_clockwrlock__first, pthread_rwlock_clockwrlock(rw, CLOCKED), pthread_rwlock_rdlock(rw))

static pthread_spinlock_t *spin;
#define SPIN(name, second) \
    LOCKS(name, NEW(spin, pthread_spin_init, 0), pthread_spin_lock(spin), second, pthread_spin_unlock(spin))
SPIN(pthread_spin_lock, pthread_spin_lock(spin))
SPIN(pthread_spin_trylock, pthread_spin_trylock(spin))

static mtx_t *mtx;
#define NEW_MTX NEW(mtx, mtx_init, mtx_timed)
LOCKS(mtx_lock, NEW_MTX, mtx_lock(mtx), mtx_lock(mtx), mtx_unlock(mtx))
LOCKS(mtx_trylock, NEW_MTX, mtx_lock(mtx), mtx_trylock(mtx), mtx_unlock(mtx))
LOCKS(mtx_timedlock, NEW_MTX, mtx_lock(mtx), mtx_timedlock(mtx, &real), mtx_unlock(mtx))

LOCKS(flockfile, , flockfile(stdout), flockfile(stdout), funlockfile(stdout))
LOCKS(ftrylockfile, , flockfile(stdout), ftrylockfile(stdout), funlockfile(stdout))

// The taker holds the mutex from before the giver starts, so it does wait.
static pthread_cond_t *cond;
static cnd_t cnd;
static int is_signalled;
#define SIGNAL_WITH(signal) is_signalled = 1; signal
#define COND(name, wait)                                                                     \
    HANDOFF(name, NEW_MUTEX; NEW(cond, pthread_cond_init, NULL); pthread_mutex_lock(mutex),  \
            pthread_mutex_lock(mutex), SIGNAL_WITH(pthread_cond_signal(cond)); pthread_mutex_unlock(mutex), \
            do wait; while (!is_signalled), is_signalled = 0; pthread_mutex_unlock(mutex))
#define CND(name, wait)                                                            \
    HANDOFF(name, NEW_MTX; cnd_init(&cnd); mtx_lock(mtx), mtx_lock(mtx),           \
            SIGNAL_WITH(cnd_signal(&cnd)); mtx_unlock(mtx), do wait; while (!is_signalled), is_signalled = 0; mtx_unlock(mtx); cnd_destroy(&cnd))
COND(pthread_cond_wait, pthread_cond_wait(cond, mutex))
COND(pthread_cond_timedwait, pthread_cond_timedwait(cond, mutex, &real))
COND(pthread_cond_clockwait, pthread_cond_clockwait(cond, mutex, CLOCKED))
CND(cnd_wait, cnd_wait(&cnd, mtx))
CND(cnd_timedwait, cnd_timedwait(&cnd, mtx, &real))

static sem_t *sem;
#define SEMAPHORE(name, wait) MESSAGE(name, NEW(sem, sem_init, 0, 0), sem_post(sem), wait)
SEMAPHORE(sem_wait, sem_wait(sem))
SEMAPHORE(sem_trywait, while (sem_trywait(sem)))
SEMAPHORE(sem_timedwait, sem_timedwait(sem, &real))
SEMAPHORE(sem_clockwait, sem_clockwait(sem, CLOCKED))

static pthread_barrier_t *barrier;
#define MEET pthread_barrier_wait(barrier)
HANDOFF(pthread_barrier_wait, NEW(barrier, pthread_barrier_init, NULL, 2), , MEET, MEET, )

#define JOIN(name, join) MESSAGE(name, , , join; is_joined = 1)
JOIN(pthread_join, pthread_join(giver, NULL))
JOIN(pthread_tryjoin_np, while (pthread_tryjoin_np(giver, NULL)) usleep(1000))
JOIN(pthread_timedjoin_np, pthread_timedjoin_np(giver, NULL, &real))
JOIN(pthread_clockjoin_np, pthread_clockjoin_np(giver, NULL, CLOCKED))
JOIN(thrd_join, thrd_join(giver, NULL))

static void nothing(void) {}
static pthread_once_t once = PTHREAD_ONCE_INIT;
static once_flag flag = ONCE_FLAG_INIT;
MESSAGE(pthread_once, , pthread_once(&once, nothing), pthread_once(&once, nothing))
MESSAGE(call_once, , call_once(&flag, nothing), call_once(&flag, nothing))

static atomic_int word;
#define STORE(order) atomic_store_explicit(&word, 1, memory_order_##order)
#define LOAD(order) while (!atomic_load_explicit(&word, memory_order_##order))
#define FENCE atomic_thread_fence(memory_order_seq_cst)
MESSAGE(atomic, word = 0, STORE(release), LOAD(acquire))
MESSAGE(fence, word = 0, FENCE; STORE(relaxed), LOAD(relaxed); FENCE)

// These two are what compilers call for a guarded static, and for an atomic of more than 16 bytes.
int __cxa_guard_acquire(long *);
void __cxa_guard_release(long *);
static long guard;
HANDOFF(__cxa_guard_acquire, , __cxa_guard_acquire(&guard), __cxa_guard_release(&guard), await_giver(); __cxa_guard_acquire(&guard), )
static struct { long words[3]; } wide, given, taken;
MESSAGE(__atomic_load, , __atomic_store(&wide, &given, __ATOMIC_RELEASE), __atomic_load(&wide, &taken, __ATOMIC_ACQUIRE))

static int ends[2];
#define BYTE (char[1]){0}, 1
#define VECTOR &(struct iovec){BYTE}
#define HEADER &(struct msghdr){.msg_iov = VECTOR, .msg_iovlen = 1}
#define PIPE(name, send, receive) MESSAGE(name, pipe(ends), send, receive)
#define SOCKET(name, send, receive) MESSAGE(name, socketpair(AF_UNIX, SOCK_STREAM, 0, ends), send, receive)
PIPE(read, write(ends[1], BYTE), read(ends[0], BYTE))
PIPE(readv, writev(ends[1], VECTOR, 1), readv(ends[0], VECTOR, 1))
PIPE(close, close(ends[1]), read(ends[0], BYTE))
SOCKET(read__socket, write(ends[1], BYTE), read(ends[0], BYTE))
SOCKET(recv, send(ends[1], BYTE, 0), recv(ends[0], BYTE, 0))
SOCKET(recvfrom, sendto(ends[1], BYTE, 0, NULL, 0), recvfrom(ends[0], BYTE, 0, NULL, NULL))
SOCKET(recvmsg, sendmsg(ends[1], HEADER, 0), recvmsg(ends[0], HEADER, 0))
SOCKET(shutdown, shutdown(ends[1], SHUT_WR), read(ends[0], BYTE))
MESSAGE(eventfd_read, *ends = eventfd(0, 0), eventfd_write(*ends, 1), eventfd_read(*ends, &(eventfd_t){0}))

static fd_set *readable(void) {
    static fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    return &set;
}
static int epoll;
#define EVENT &(struct epoll_event){.events = EPOLLIN}
#define WATCH epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], EVENT)
#define NEW_EPOLL pipe(ends); epoll = epoll_create1(0)
#define READY(name, wait) PIPE(name, write(ends[1], BYTE), wait)
#define POLLED &(struct pollfd){ends[0], POLLIN}, 1
READY(poll, poll(POLLED, -1))
READY(ppoll, ppoll(POLLED, NULL, NULL))
READY(select, select(ends[0] + 1, readable(), NULL, NULL, NULL))
READY(pselect, pselect(ends[0] + 1, readable(), NULL, NULL, NULL, NULL))
MESSAGE(epoll_wait, NEW_EPOLL; WATCH, write(ends[1], BYTE), epoll_wait(epoll, EVENT, 1, -1))
MESSAGE(epoll_pwait, NEW_EPOLL; WATCH, write(ends[1], BYTE), epoll_pwait(epoll, EVENT, 1, -1, NULL))
MESSAGE(epoll_wait__after_epoll_ctl, NEW_EPOLL; write(ends[1], BYTE), WATCH, epoll_wait(epoll, EVENT, 1, -1))
MESSAGE(epoll_pwait__after_epoll_ctl, NEW_EPOLL; write(ends[1], BYTE), WATCH, epoll_pwait(epoll, EVENT, 1, -1, NULL))

static struct sockaddr_in address;
static void listen_on_loopback(void) {
    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    for (int end = 0; end < 2; end++) ends[end] = socket(AF_INET, SOCK_STREAM, 0);
    bind(ends[0], (void *)&address, sizeof address);
    getsockname(ends[0], (void *)&address, &(socklen_t){sizeof address});
    listen(ends[0], 1);
}
#define CONNECTION(name, accept) \
    MESSAGE(name, listen_on_loopback(), connect(ends[1], (void *)&address, sizeof address), accept)
CONNECTION(accept, accept(ends[0], NULL, NULL))
CONNECTION(accept4, accept4(ends[0], NULL, NULL, 0))

static void open_twice(void) {
    for (int end = 0; end < 2; end++) ends[end] = open("handoffs.lock", O_RDWR | O_CREAT, 0600);
    unlink("handoffs.lock");
}
HANDOFF(flock, open_twice(), flock(ends[1], LOCK_EX), flock(ends[1], LOCK_UN), await_giver(); flock(ends[0], LOCK_EX), )

static sigset_t signals;
#define SIGNAL(name, prepare, wait) MESSAGE(name, prepare, pthread_kill(taker, SIGUSR1), wait)
SIGNAL(sigwait, , sigwait(&signals, &(int){0}))
SIGNAL(sigwaitinfo, , sigwaitinfo(&signals, NULL))
SIGNAL(sigtimedwait, , sigtimedwait(&signals, NULL, &(struct timespec){100}))
SIGNAL(pthread_kill, *ends = signalfd(-1, &signals, 0), read(*ends, (char[128]){0}, 128))
MESSAGE(kill, , kill(getpid(), SIGUSR1), sigwait(&signals, &(int){0}))

int main(int argc, char **argv) {
    taker = pthread_self();
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    clock_gettime(CLOCK_REALTIME, &real);
    clock_gettime(CLOCK_MONOTONIC, &monotonic);
    real.tv_sec += 1000;
    monotonic.tv_sec += 1000;
    for (int index = 0; index < count; index++) {
        if (argc == 1 || !strcmp(argv[1], handoffs[index].name)) handoffs[index].make();
    }
    puts("handed off");
}
