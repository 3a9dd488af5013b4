// Handlers, masks, pending signals and the calls that a handler interrupts.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
static void show(const char *call, long result) {
    printf("%s = %ld (%s)\n", call, result, strerror(errno));
}

static sigset_t *only(int signal) {
    static __thread sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return &set;
}

static int is_blocked(int signal) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, 0, &mask);
    return sigismember(&mask, signal);
}

static void install(int signal, void *handler, int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    sigaction(signal, &action, 0);
}

static void announce(int signal) { printf("  %s, blocked %d\n", strsignal(signal), is_blocked(signal)); }

static void describe(int signal, siginfo_t *info, void *context) {
    printf("  %d %d, code %d, ours %d, value %d, blocked before %d\n", signal, info->si_signo,
           info->si_code, info->si_pid == getpid(), info->si_code == SI_QUEUE ? info->si_int : 0,
           sigismember(&((ucontext_t *)context)->uc_sigmask, SIGHUP));
}

static void recur(int signal) {
    static int calls;
    int mine = ++calls;
    printf("  enter %d\n", mine);
    if (mine % 2) raise(signal);
    printf("  leave %d\n", mine);
}

static void actions(void) {
    SHOW(signal(SIGUSR1, announce) == SIG_DFL);
    SHOW(raise(SIGUSR1));
    SHOW(kill(getpid(), SIGUSR1));
    SHOW(kill(getpid(), 0));
    SHOW(raise(65));
    SHOW(signal(SIGKILL, announce) == SIG_ERR);
    SHOW(sigaddset(only(1), 32));
    SHOW(raise(SIGCHLD));
    install(SIGUSR1, announce, SA_RESETHAND | SA_NODEFER);
    raise(SIGUSR1);
    SHOW(signal(SIGUSR1, SIG_IGN) == SIG_DFL);
    SHOW(raise(SIGUSR1));
    for (int flags = 0; flags <= SA_NODEFER; flags += SA_NODEFER) {
        install(SIGUSR1, recur, flags);
        raise(SIGUSR1);
        if (flags) break;
    }
    sighold(SIGHUP);
    install(SIGUSR2, describe, SA_SIGINFO);
    raise(SIGUSR2);
    kill(getpid(), SIGUSR2);
    sigqueue(getpid(), SIGUSR2, (union sigval){7});
    sigrelse(SIGHUP);
}

static void queues(void) {
    sigset_t all, pending;
    sigfillset(&all);
    int signals[] = {SIGRTMIN + 1, SIGUSR2, SIGRTMIN, SIGUSR2, SIGRTMIN, SIGUSR1};
    for (int round = 0; round < 2; round++) {
        sigprocmask(SIG_SETMASK, &all, 0);
        for (int i = 0; i < 6; i++) {
            install(signals[i], describe, SA_SIGINFO);
            sigqueue(getpid(), signals[i], (union sigval){i});
        }
        sigpending(&pending);
        printf("pending %d %d\n", sigismember(&pending, SIGUSR2), sigismember(&pending, SIGINT));
        siginfo_t info;
        while (round == 0 && sigtimedwait(&all, &info, &(struct timespec){0}) > 0)
            printf("  took %d with %d\n", info.si_signo, info.si_int);
        sigprocmask(SIG_UNBLOCK, &all, 0);
    }
    sighold(SIGUSR1);
    raise(SIGUSR1);
    sigignore(SIGUSR1);
    SHOW(sigtimedwait(only(SIGUSR1), 0, &(struct timespec){0, 1000}));
    install(SIGUSR1, announce, 0);
    raise(SIGUSR1);
    SHOW(sigsuspend(only(SIGHUP)));
    printf("blocked again %d %d\n", is_blocked(SIGUSR1), is_blocked(SIGHUP));
    sigrelse(SIGUSR1);
}

static sigjmp_buf escape;
static void jump(int signal) { siglongjmp(escape, signal); }

static void on_stack(int signal) {
    stack_t stack;
    sigaltstack(0, &stack);
    printf("  stack flags %d\n", stack.ss_flags);
}

static void jumps(void) {
    install(SIGUSR1, jump, 0);
    for (int saves = 1; saves >= 0; saves--) {
        if (!sigsetjmp(escape, saves)) raise(SIGUSR1), puts("not reached");
        printf("after a jump, blocked %d\n", is_blocked(SIGUSR1));
    }
    sigrelse(SIGUSR1);
    install(SIGABRT, jump, 0);
    if (!sigsetjmp(escape, 1)) abort();
    static char room[1 << 16];
    on_stack(0);
    SHOW(sigaltstack(&(stack_t){room, 0, 100}, 0));
    SHOW(sigaltstack(&(stack_t){room, 0, sizeof room}, 0));
    install(SIGUSR1, on_stack, SA_ONSTACK);
    raise(SIGUSR1);
    on_stack(0);
}

static pthread_t main_thread;
static __thread const char *who = "main";
static sem_t never, caught;
static _Atomic int is_done, pesterings;

static void name_thread(int signal) {
    printf("  in %s\n", who);
    sem_post(&caught);
}

static void *take_signals(void *unused) {
    who = "worker";
    int signal;
    sigrelse(SIGUSR1);
    sigwait(only(SIGUSR2), &signal);
    printf("  waited for %d\n", signal);
    return 0;
}

static void *raise_last(void *unused) {
    who = "a thread that is about to end";
    raise(SIGUSR1);
    return &never;
}

static void threads(void) {
    pthread_t worker;
    void *result;
    install(SIGUSR1, name_thread, 0);
    sighold(SIGUSR1), sighold(SIGUSR2);
    pthread_create(&worker, 0, take_signals, 0);
    kill(getpid(), SIGUSR1);
    sem_wait(&caught);
    pthread_kill(worker, SIGUSR1);
    sem_wait(&caught);
    kill(getpid(), SIGUSR2);
    pthread_join(worker, 0);
    sigrelse(SIGUSR1), sigrelse(SIGUSR2);
    pthread_create(&worker, 0, raise_last, 0);
    pthread_join(worker, &result);
    printf("its result is kept %d\n", result == &never);
}

// Nothing tells when a thread has begun to wait, so signals keep coming.
static void *pester(void *unused) {
    while (!is_done) pthread_kill(main_thread, SIGUSR1), usleep(500);
    return 0;
}

static void nothing(int signal) {}
static void post_at_last(int signal) { if (++pesterings == 5) sem_post(&never); }

static void interruptions(void) {
    pthread_t pest;
    struct timespec left, far = {time(0) + 1000};
    install(SIGUSR1, nothing, 0);
    pthread_create(&pest, 0, pester, 0);
    SHOW(sem_wait(&never));
    install(SIGUSR1, nothing, SA_RESTART);
    SHOW(pause());
    SHOW(sem_timedwait(&never, &far));
    SHOW(sigwaitinfo(only(SIGHUP), 0));
    SHOW(usleep(1000000000));
    SHOW(nanosleep(&(struct timespec){1000}, &left));
    printf("most is left %d %d\n", left.tv_sec > 900, sleep(1000) > 900);
    printf("%s\n", strerror(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &far, 0)));
    install(SIGUSR1, post_at_last, SA_RESTART);
    SHOW(sem_wait(&never));
    is_done = 1;
    pthread_join(pest, 0);
}

int main(void) {
    main_thread = pthread_self();
    sem_init(&never, 0, 0), sem_init(&caught, 0, 0);
    actions(), queues(), jumps(), threads(), interruptions();
    install(SIGUSR1, announce, 0);
    raise(SIGUSR1);
    return 3;
}
