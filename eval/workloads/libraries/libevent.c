// One thread runs a loop of the system's libevent, and another writes to it and wakes it.
#include <event2/event.h>
#include <event2/thread.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static struct event_base *base;
static struct event *nudge;
static int ends[2], calls, letters;

static void finish_call(void) {
    if (++calls == 2)
        event_base_loopbreak(base);
}

static void on_read(evutil_socket_t socket, short what, void *unused) {
    char text[16];
    letters += read(socket, text, sizeof text);
    finish_call();
}

static void on_nudge(evutil_socket_t socket, short what, void *unused) { finish_call(); }

static void *client(void *unused) {
    write(ends[1], "hello", 5);
    event_active(nudge, EV_TIMEOUT, 0);
    return NULL;
}

int main(void) {
    evthread_use_pthreads();
    base = event_base_new();
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    struct event *reading = event_new(base, ends[0], EV_READ, on_read, NULL);
    nudge = event_new(base, -1, 0, on_nudge, NULL);
    event_add(reading, NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, client, NULL);
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
    pthread_join(thread, NULL);
    printf("%d calls, %d letters, by %s\n", calls, letters, event_base_get_method(base));
    event_free(reading);
    event_free(nudge);
    event_base_free(base);
}
