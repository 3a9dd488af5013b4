// A timer thread keeps a coarse clock, with which a worker stamps requests. Nothing reads the stamp.
// client: 9000 send ping | expect pong | pause 1200ms | send ping | expect pong
// expect: clock k-witness-harmless
#include <netinet/in.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

static long seconds, last_request;

static void *tick(void *unused) {
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){{1, 0}, {1, 0}}, NULL);
    for (long expiries; read(timer, &expiries, sizeof expiries) > 0;) seconds += expiries; // race:clock
    return unused;
}

static void watch(int poller, int descriptor) {
    epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){EPOLLIN, {.fd = descriptor}});
}

int main(void) {
    struct sockaddr_in address = {AF_INET, htons(9000), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), poller = epoll_create1(0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8)) return 1;
    pthread_t ticker;
    pthread_create(&ticker, NULL, tick, NULL);
    watch(poller, listener);
    for (struct epoll_event event; epoll_wait(poller, &event, 1, -1) == 1;) {
        char request[4];
        if (event.data.fd == listener) {
            watch(poller, accept(listener, NULL, NULL));
        } else if (read(event.data.fd, request, sizeof request) > 0) {
            last_request = seconds; // race:clock
            write(event.data.fd, "pong", 4);
        } else {
            close(event.data.fd);
        }
    }
}
