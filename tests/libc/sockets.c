// TCP, UDP and Unix sockets within one process, on the loopback interface.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
static void show(const char *call, long result) { printf("%s = %ld (%m)\n", call, result); }

static char buffer[1 << 20];

// All that holds, once one of the `awaited` events does.
static int events(int fd, int awaited) {
    struct pollfd entry = {fd, awaited};
    poll(&entry, 1, awaited ? -1 : 0);
    entry.events = POLLIN | POLLOUT | POLLRDHUP;
    poll(&entry, 1, 0);
    return entry.revents;
}

static int option(int fd, int level, int name) {
    int value = -1;
    getsockopt(fd, level, name, &value, &(socklen_t){sizeof value});
    return value;
}

static int bound(int type, struct sockaddr_in *address) {
    int fd = socket(AF_INET, type, 0);
    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    bind(fd, (void *)address, sizeof *address);
    getsockname(fd, (void *)address, &(socklen_t){sizeof *address});
    return fd;
}

static int dial(int type, struct sockaddr_in *address) {
    int fd = socket(AF_INET, type, 0);
    SHOW(connect(fd, (void *)address, sizeof *address));
    return fd;
}

static void tcp(void) {
    struct sockaddr_in address, own, peer;
    int listener = bound(SOCK_STREAM, &address), other = socket(AF_INET, SOCK_STREAM, 0);
    SHOW(bind(other, (void *)&address, sizeof address));
    SHOW(events(other, 0));
    SHOW(recv(other, buffer, 1, 0));
    SHOW(send(other, "a", 1, MSG_NOSIGNAL));
    SHOW(shutdown(other, SHUT_RDWR));
    SHOW(accept(listener, NULL, NULL));
    close(dial(SOCK_STREAM, &address));
    int refused = dial(SOCK_STREAM | SOCK_NONBLOCK, &address);
    SHOW(events(refused, POLLOUT));
    SHOW(option(refused, SOL_SOCKET, SO_ERROR));
    SHOW(option(refused, SOL_SOCKET, SO_ERROR));

    SHOW(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){7}, sizeof(int)));
    SHOW(listen(listener, 4) + option(listener, SOL_SOCKET, SO_ACCEPTCONN));
    int client = dial(SOCK_STREAM, &address);
    SHOW(connect(client, (void *)&address, sizeof address));
    SHOW(events(listener, POLLIN));
    int server = accept4(listener, (void *)&peer, &(socklen_t){sizeof peer}, SOCK_CLOEXEC);
    getsockname(client, (void *)&own, &(socklen_t){sizeof own});
    printf("%s %d\n", inet_ntoa(peer.sin_addr), peer.sin_port == own.sin_port);
    SHOW(option(server, IPPROTO_TCP, TCP_NODELAY) + option(server, SOL_SOCKET, SO_TYPE));
    SHOW(recv(server, buffer, 9, MSG_DONTWAIT));
    SHOW(send(client, "hello", 5, 0));
    SHOW(recv(server, buffer, 2, MSG_PEEK));
    SHOW(shutdown(client, SHUT_WR));
    SHOW(events(server, POLLRDHUP));
    SHOW(recv(server, buffer, 9, MSG_WAITALL));
    SHOW(read(server, buffer, 9));
    SHOW(send(client, "a", 1, MSG_NOSIGNAL));
    SHOW(write(server, "reply", 5));
    close(server);
    SHOW(events(client, POLLRDHUP));
    SHOW(read(client, buffer, 9));
    close(client);

    client = dial(SOCK_STREAM | SOCK_NONBLOCK, &address);
    close(accept(listener, NULL, NULL));
    SHOW(events(client, POLLIN));
    SHOW(send(client, "a", 1, MSG_NOSIGNAL));
    poll(&(struct pollfd){client}, 1, -1);
    SHOW(send(client, "b", 1, MSG_NOSIGNAL));

    client = dial(SOCK_STREAM, &address), server = accept(listener, NULL, NULL);
    write(client, "unread", 6);
    events(server, POLLIN);
    close(server);
    SHOW(read(client, buffer, 9));
    SHOW(read(client, buffer, 9));

    setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 2000}, sizeof(struct timeval));
    SHOW(accept(listener, NULL, NULL));
    SHOW(shutdown(listener, SHUT_RDWR));
    SHOW(accept(listener, NULL, NULL));
    SHOW(listen(1, 1));
}

static void udp(void) {
    struct sockaddr_in first, second, from;
    int a = bound(SOCK_DGRAM, &first), b = bound(SOCK_DGRAM, &second), unread;
    SHOW(send(a, "x", 1, 0));
    SHOW(sendto(a, buffer, 70000, 0, (void *)&second, sizeof second));
    SHOW(sendto(a, "one", 3, 0, (void *)&second, sizeof second));
    SHOW(sendto(a, "", 0, 0, (void *)&second, sizeof second));
    SHOW(sendto(a, "three", 5, 0, (void *)&second, sizeof second));
    SHOW(events(b, POLLIN) + ioctl(b, FIONREAD, &unread) + unread);
    SHOW(recvfrom(b, buffer, 9, 0, (void *)&from, &(socklen_t){sizeof from}));
    SHOW(from.sin_port == first.sin_port);
    SHOW(recv(b, buffer, 9, 0));
    struct msghdr header = {.msg_iov = &(struct iovec){buffer, 2}, .msg_iovlen = 1};
    SHOW(recv(b, buffer, 1, MSG_PEEK | MSG_TRUNC));
    SHOW(recvmsg(b, &header, 0) + header.msg_flags);
    SHOW(recv(b, buffer, 9, MSG_DONTWAIT));
    // Once it talks only to itself, it refuses all others.
    SHOW(connect(b, (void *)&second, sizeof second) + connect(a, (void *)&second, sizeof second));
    SHOW(write(a, "lost", 4));
    SHOW(read(a, buffer, 9));
}

static void unix_names(void) {
    struct sockaddr_un address = {AF_UNIX, "service"}, name;
    struct stat status;
    socklen_t size = sizeof name;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    SHOW(connect(client, (void *)&address, sizeof address));
    SHOW(bind(listener, (void *)&address, sizeof address));
    SHOW(bind(client, (void *)&address, sizeof address));
    SHOW(connect(client, (void *)&address, sizeof address));
    SHOW(stat("service", &status) + S_ISSOCK(status.st_mode));
    SHOW(open("service", O_RDONLY));
    SHOW(listen(listener, 1) + connect(client, (void *)&address, sizeof address));
    int server = accept(listener, (void *)&name, &size);
    SHOW(size);
    size = sizeof name;
    SHOW(getpeername(client, (void *)&name, &size) + size);
    puts(name.sun_path);
    close(server);
    SHOW(events(client, 0));
    SHOW(send(client, "a", 1, MSG_NOSIGNAL));
    close(listener);
    SHOW(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof address));
    SHOW(unlink("service"));

    int receiver = socket(AF_UNIX, SOCK_DGRAM, 0), sender = socket(AF_UNIX, SOCK_DGRAM, 0);
    SHOW(bind(receiver, (void *)&address, sizeof address));
    SHOW(sendto(sender, "note", 4, 0, (void *)&address, sizeof address));
    SHOW(read(receiver, buffer, 9) + unlink("service"));
}

static void *drain(void *fd) {
    static char all[sizeof buffer];
    return (void *)recv(*(int *)fd, all, sizeof all, MSG_WAITALL);
}

static void pairs(void) {
    int types[] = {SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET}, pair[2];
    for (int index = 0; index < 3; index++) {
        socketpair(AF_UNIX, types[index], 0, pair);
        struct iovec pieces[] = {{"ab", 2}, {"c", 1}};
        SHOW(sendmsg(pair[0], &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 2}, 0));
        SHOW(write(pair[0], "de", 2));
        SHOW(read(pair[1], buffer, 4));
        ioctl(pair[0], FIONBIO, &(int){1});
        while (write(pair[0], buffer, 1000) > 0)
            ;
        SHOW(write(pair[0], buffer, 1000));
        SHOW(events(pair[0], 0));
        while (recv(pair[1], buffer, 1000, MSG_DONTWAIT) > 0)
            ;
        SHOW(events(pair[0], 0));
        close(pair[1]);
        SHOW(send(pair[0], "a", 1, MSG_NOSIGNAL));
    }
    pthread_t reader;
    void *count;
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    pthread_create(&reader, NULL, drain, &pair[1]);
    SHOW(write(pair[0], buffer, sizeof buffer));
    pthread_join(reader, &count);
    SHOW(count);
}

int main(void) {
    tcp();
    udp();
    unix_names();
    pairs();
}
