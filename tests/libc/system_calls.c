// System calls that are made without their wrappers, as Rust's rustix makes them.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
// What a register holds that the kernel does not look at.
#define JUNK 0x7fffL

static void show(const char *call, long result) {
    printf("%s = %ld, %s\n", call, result, strerror(errno));
}

static void waits(void) {
    long counter = syscall(SYS_eventfd, 1, JUNK), queue = syscall(SYS_epoll_create, 1), value;
    struct epoll_event event = {EPOLLIN};
    struct pollfd entry = {counter, POLLIN};
    struct timespec timeout = {0, 2000000};
    epoll_ctl(queue, EPOLL_CTL_ADD, counter, &event);
    SHOW(syscall(SYS_epoll_pwait, queue, &event, 1, -1, NULL, 8));
    SHOW(syscall(SYS_ppoll, &entry, 1, NULL, NULL, 8));
    SHOW(read(counter, &value, 8));
    SHOW(syscall(SYS_ppoll, &entry, 1, &timeout, NULL, 8));
    SHOW(timeout.tv_nsec);
    struct pollfd timer = {timerfd_create(CLOCK_MONOTONIC, 0), POLLIN};
    timerfd_settime(timer.fd, 0, &(struct itimerspec){.it_value.tv_nsec = 50000000}, NULL);
    timeout.tv_sec = 100;
    SHOW(syscall(SYS_ppoll, &timer, 1, &timeout, NULL, 8));
    SHOW(timeout.tv_sec / 10);
    SHOW(syscall(SYS_pselect6, 0, NULL, NULL, NULL, &(struct timespec){0, 1000}, NULL));
    SHOW(syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, 1000}, NULL));
    SHOW(syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, -1}, NULL));
}

static void files(void) {
    char folder[4096];
    struct stat status;
    SHOW(syscall(SYS_getcwd, folder, sizeof folder) - strlen(folder));
    SHOW(syscall(SYS_getcwd, folder, 1));
    close(syscall(SYS_creat, "made", 0600));
    SHOW(syscall(SYS_fchmodat, AT_FDCWD, "made", 0640, JUNK));
    SHOW(syscall(SYS_faccessat, AT_FDCWD, "made", R_OK, JUNK));
    SHOW(syscall(SYS_newfstatat, AT_FDCWD, "made", &status, 0));
    SHOW(status.st_mode);
    SHOW(unlink("made"));
}

static void process(void) {
    unsigned long blocked = 1 << (SIGUSR1 - 1), pending = 0;
    cpu_set_t processors;
    SHOW(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, NULL, 8));
    raise(SIGUSR1);
    SHOW(syscall(SYS_rt_sigpending, &pending, 8));
    SHOW(pending == blocked);
    SHOW(syscall(SYS_rt_sigtimedwait, &blocked, NULL, NULL, 8));
    SHOW(syscall(SYS_sched_getaffinity, 0, sizeof processors, &processors) >= 8);
    SHOW(syscall(SYS_sched_getaffinity, 0, 3, &processors));
}

int main(void) {
    waits();
    files();
    process();
}
