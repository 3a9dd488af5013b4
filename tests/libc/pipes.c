// Pipes, eventfd and timerfd, and waiting for them with poll, select and epoll.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
static void show(const char *call, long result) { printf("%s = %ld (%m)\n", call, result); }

static int events(int fd) {
    struct pollfd entry = {fd, POLLIN | POLLOUT};
    poll(&entry, 1, 0);
    return entry.revents;
}

static char big[200000];

static void ends(void) {
    int p[2], unread;
    char a[3] = "", b[9] = "";
    struct stat status;
    SHOW(pipe2(p, O_NONBLOCK | O_CLOEXEC));
    SHOW(fcntl(p[0], F_GETFD) + fcntl(p[1], F_GETFL));
    SHOW(fstat(p[0], &status) + S_ISFIFO(status.st_mode));
    SHOW(read(p[0], a, 1));
    SHOW(read(p[1], a, 1));
    SHOW(write(p[0], a, 1));
    SHOW(lseek(p[0], 0, SEEK_CUR));
    SHOW(writev(p[1], (struct iovec[]){{"abc", 3}, {"", 0}, {"de", 2}}, 3));
    SHOW(ioctl(p[0], FIONREAD, &unread) + unread);
    SHOW(events(p[0]));
    SHOW(readv(p[0], (struct iovec[]){{a, 2}, {b, 8}}, 2));
    printf("%s %s\n", a, b);
    SHOW(write(p[1], big, sizeof big));
    SHOW(write(p[1], "x", 1));
    SHOW(events(p[1]));
    SHOW(read(p[0], big, 8192));
    SHOW(events(p[1]));
    int copy = dup(p[1]);
    close(p[1]);
    SHOW(events(p[0]));
    close(copy);
    SHOW(events(p[0]));
    SHOW(read(p[0], big, sizeof big));
    SHOW(read(p[0], big, sizeof big));
    close(p[0]);
    SHOW(events(p[0]));
}

static void on_signal(int number) { printf("signal %d\n", number); }

static void broken(void) {
    int p[2];
    pipe(p);
    close(p[0]);
    signal(SIGPIPE, on_signal);
    SHOW(events(p[1]));
    SHOW(write(p[1], "x", 1));
    close(p[1]);
}

static void *produce(void *argument) {
    int fd = *(int *)argument;
    write(fd, "first ", 6);
    usleep(2000);
    write(fd, "line\n12 ", 8);
    memset(big, 'z', sizeof big);
    long written = write(fd, big, sizeof big);
    close(fd);
    return (void *)written;
}

static void *read_a_byte(void *argument) {
    char byte;
    return (void *)read((long)argument, &byte, 1);
}

static void closed_under_a_reader(void) {
    int p[2], q[2];
    pthread_t reader;
    void *result;
    pipe(p);
    pthread_create(&reader, NULL, read_a_byte, (void *)(long)p[0]);
    usleep(500000);
    close(p[0]);
    pipe(q);
    SHOW(q[0] == p[0]);
    SHOW(write(p[1], "x", 1));
    pthread_join(reader, &result);
    printf("%ld %x %x\n", (long)result, events(p[1]), events(q[0]));
    close(p[1]), close(q[0]), close(q[1]);
}

static void between_threads(void) {
    static char received[sizeof big + 9];
    int p[2], number;
    pthread_t producer;
    void *written;
    pipe(p);
    pthread_create(&producer, NULL, produce, &p[1]);
    FILE *stream = fdopen(p[0], "r");
    printf("%s", fgets(received, 99, stream));
    SHOW(fscanf(stream, "%d", &number) + number);
    SHOW(fread(received, 1, sizeof received, stream));
    pthread_join(producer, &written);
    printf("%ld %d\n", (long)written, feof(stream));
    fclose(stream);
}

static void counters(void) {
    eventfd_t count;
    int plain = eventfd(2, EFD_NONBLOCK), semaphore = eventfd(2, EFD_NONBLOCK | EFD_SEMAPHORE);
    SHOW(eventfd_write(plain, 5));
    SHOW(read(plain, &count, 4));
    SHOW(eventfd_read(plain, &count) + count);
    SHOW(eventfd_write(plain, -1));
    SHOW(eventfd_write(plain, -2));
    SHOW(eventfd_write(plain, 1));
    SHOW(events(plain));
    for (int round = 0; round < 3; round++)
        SHOW(read(semaphore, &count, 8) + count);
    close(plain), close(semaphore);
}

static void wait_on(int epoll, int room, int timeout) {
    struct epoll_event found[4];
    int count = epoll_wait(epoll, found, room, timeout);
    printf("epoll:");
    for (int index = 0; index < count; index++)
        printf(" %c%x", found[index].data.fd, found[index].events);
    puts("");
}

static int watch(int epoll, int operation, int fd, unsigned wanted, char name) {
    return epoll_ctl(epoll, operation, fd, &(struct epoll_event){wanted, {.fd = name}});
}

static void triggers(void) {
    int epoll = epoll_create1(0), outer = epoll_create(1), level[2], edge[2], once[2];
    pipe(level), pipe(edge), pipe(once);
    watch(epoll, EPOLL_CTL_ADD, level[0], EPOLLIN, 'L');
    watch(epoll, EPOLL_CTL_ADD, edge[0], EPOLLIN | EPOLLET, 'E');
    watch(epoll, EPOLL_CTL_ADD, once[0], EPOLLIN | EPOLLONESHOT, 'O');
    SHOW(watch(epoll, EPOLL_CTL_ADD, once[0], EPOLLIN, 'O'));
    SHOW(watch(epoll, EPOLL_CTL_DEL, once[1], 0, 0));
    SHOW(watch(epoll, EPOLL_CTL_ADD, open("/dev/null", O_RDONLY), EPOLLIN, 'N'));
    SHOW(watch(outer, EPOLL_CTL_ADD, epoll, EPOLLIN, 'I'));
    SHOW(watch(epoll, EPOLL_CTL_ADD, outer, EPOLLIN, 'X'));
    wait_on(outer, 4, 1);
    write(level[1], "a", 1), write(once[1], "a", 1), write(edge[1], "ab", 2);
    wait_on(outer, 4, -1);
    wait_on(epoll, 2, -1);
    wait_on(epoll, 4, -1);
    read(edge[0], big, 1), write(once[1], "b", 1);
    wait_on(epoll, 4, -1);
    read(level[0], big, 1), write(edge[1], "c", 1);
    watch(epoll, EPOLL_CTL_MOD, once[0], EPOLLIN | EPOLLONESHOT, 'P');
    wait_on(epoll, 4, -1);
    close(level[1]);
    wait_on(epoll, 4, -1);
    close(level[0]);
    wait_on(epoll, 4, 0);
    SHOW(events(epoll));
}

static void timers(void) {
    unsigned long count;
    struct itimerspec old;
    int timer = timerfd_create(CLOCK_MONOTONIC, 0), epoll = epoll_create1(0);
    watch(epoll, EPOLL_CTL_ADD, timer, EPOLLIN, 'T');
    timerfd_settime(timer, 0, &(struct itimerspec){{0, 0}, {0, 2000000}}, NULL);
    wait_on(epoll, 1, -1);
    SHOW(read(timer, &count, 8) + count);
    wait_on(epoll, 1, 3);
    timerfd_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
    while (!events(timer))
        ;
    usleep(5000);
    SHOW(read(timer, &count, 8) + (count >= 6));
    SHOW(read(timer, &count, 8));
    timerfd_settime(timer, 0, &(struct itimerspec){{7, 0}, {500, 0}}, NULL);
    SHOW(timerfd_gettime(timer, &old) + old.it_interval.tv_sec + old.it_value.tv_sec / 90);
}

static void *signal_later(void *_) {
    usleep(1000);
    sigqueue(getpid(), SIGUSR1, (union sigval){42});
    return NULL;
}

static void signals(void) {
    sigset_t set;
    struct signalfd_siginfo info[2];
    pthread_t sender;
    sigemptyset(&set), sigaddset(&set, SIGUSR1), sigprocmask(SIG_BLOCK, &set, NULL);
    int reader = signalfd(-1, &set, SFD_NONBLOCK), epoll = epoll_create1(0);
    watch(epoll, EPOLL_CTL_ADD, reader, EPOLLIN, 'S');
    SHOW(read(reader, info, sizeof info));
    pthread_create(&sender, NULL, signal_later, NULL);
    wait_on(epoll, 1, -1);
    SHOW(read(reader, info, sizeof info));
    printf("%u %d %d %d\n", info->ssi_signo, info->ssi_code, info->ssi_int, info->ssi_pid == getpid());
    wait_on(epoll, 1, 0);
    pthread_join(sender, NULL);
}

static void sets(void) {
    int p[2];
    fd_set readable, writable;
    struct timeval timeout = {0, 2000};
    pipe(p);
    FD_ZERO(&readable);
    FD_ZERO(&writable);
    FD_SET(p[0], &readable);
    SHOW(select(p[0] + 1, &readable, NULL, NULL, &timeout) + timeout.tv_usec);
    FD_SET(p[0], &readable), FD_SET(p[1], &writable);
    SHOW(pselect(p[1] + 1, &readable, &writable, NULL, NULL, NULL));
    printf("%d %d\n", FD_ISSET(p[0], &readable), FD_ISSET(p[1], &writable));
    SHOW(ppoll(&(struct pollfd){-1, POLLIN}, 1, &(struct timespec){0, 1000}, NULL));
    close(p[1]);
    SHOW(select(p[1] + 1, NULL, &writable, NULL, NULL));
}

int main(void) {
    ends();
    broken();
    closed_under_a_reader();
    between_threads();
    counters();
    triggers();
    timers();
    signals();
    sets();
}
