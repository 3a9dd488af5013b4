// Alarms, interval timers and POSIX timers.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t ticks;
static sem_t notified;

static void tick(int signal) { ticks++; }

static void notify(union sigval value) {
    printf("a thread gets %d\n", value.sival_int);
    sem_post(&notified);
}

int main(void) {
    unsigned first = alarm(1000), second = alarm(0);
    printf("alarm %u %d %u\n", first, second > 900 && second <= 1000, alarm(0));

    signal(SIGALRM, tick);
    struct timeval timeout = {1000};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300000}}, 0);
    select(0, 0, 0, 0, &timeout);
    printf("select leaves %d\n", timeout.tv_sec > 900 && timeout.tv_sec < 1000);

    ticks = 0;
    struct itimerval every = {{0, 1000}, {0, 1000}}, old;
    setitimer(ITIMER_REAL, &every, 0);
    while (ticks < 3) pause();
    while (ticks < 5) {}
    setitimer(ITIMER_REAL, &(struct itimerval){0}, &old);
    printf("interval %ld\n", old.it_interval.tv_usec);
    getitimer(ITIMER_REAL, &old);
    printf("disarmed %ld %ld\n", old.it_interval.tv_usec, old.it_value.tv_usec);
    printf("%d %d\n", setitimer(7, &every, 0), setitimer(0, &(struct itimerval){{0, -1}}, 0));

    sigset_t set;
    sigemptyset(&set), sigaddset(&set, SIGRTMIN), sigprocmask(SIG_BLOCK, &set, 0);
    timer_t timer;
    siginfo_t info;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value = {42}};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, 0);
    usleep(20000);
    sigwaitinfo(&set, &info);
    printf("code %d, value %d, overran %d\n", info.si_code, info.si_int, info.si_overrun >= 10);
    printf("overruns agree %d\n", timer_getoverrun(timer) == info.si_overrun);
    printf("deleted %d\n", timer_delete(timer));

    struct itimerspec left;
    timer_create(CLOCK_REALTIME, &(struct sigevent){.sigev_notify = SIGEV_NONE}, &timer);
    timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){.it_value = {time(0) + 1000}}, 0);
    timer_gettime(timer, &left);
    printf("left %d\n", left.it_value.tv_sec > 900 && left.it_value.tv_sec <= 1000);
    int result = timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, -1}}, 0);
    printf("%d %s\n", result, strerror(errno));

    sem_init(&notified, 0, 0);
    event = (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify, .sigev_value = {9}};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, 0);
    sem_wait(&notified);
}
