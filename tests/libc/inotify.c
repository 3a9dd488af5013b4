// Watching files.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
static void show(const char *call, long result) {
    printf("%s = %ld (%s)\n", call, result, result < 0 ? strerror(errno) : "");
}

static int watcher;

static void show_events(const char *step) {
    _Alignas(struct inotify_event) char bytes[1024];
    int waiting;
    ioctl(watcher, FIONREAD, &waiting);
    long size = read(watcher, bytes, sizeof bytes);
    printf("%s, %d bytes:", step, waiting);
    struct inotify_event *event, *last = NULL;
    for (char *at = bytes; at < bytes + size; at += sizeof *event + event->len, last = event) {
        event = (struct inotify_event *)at;
        printf(" %d/%x/%s%s", event->wd, event->mask, event->len ? event->name : "",
               last && event->cookie && event->cookie == last->cookie ? " (paired)" : "");
    }
    puts("");
}

static void *create_later(void *unused) {
    usleep(1000);
    mkdir("d/late", 0700);
    return NULL;
}

int main(void) {
    watcher = inotify_init1(IN_NONBLOCK);
    mkdir("d", 0700);
    SHOW(inotify_add_watch(watcher, "none", IN_MODIFY));
    SHOW(inotify_add_watch(watcher, "d", IN_ALL_EVENTS));
    show_events("nothing");
    int file = open("d/file", O_CREAT | O_RDWR, 0600);
    write(file, "a", 1), write(file, "b", 1), pread(file, (char[1]){0}, 1, 0), fchmod(file, 0644),
        close(file);
    SHOW(read(watcher, (char[8]){0}, 8));
    show_events("a file");
    SHOW(inotify_add_watch(watcher, "d/file", IN_MODIFY | IN_ONLYDIR));
    rename("d/file", "d/a_longer_name_than_16");
    unlink("d/a_longer_name_than_16");
    show_events("names");

    close(creat("own", 0600));
    SHOW(inotify_add_watch(watcher, "own", IN_MODIFY));
    SHOW(inotify_add_watch(watcher, "own", IN_MOVE_SELF | IN_DELETE_SELF | IN_MASK_ADD));
    truncate("own", 3), chmod("own", 0644), rename("own", "moved"), unlink("moved");
    show_events("itself");

    pthread_t thread;
    SHOW(inotify_add_watch(watcher, "d", IN_CREATE | IN_ONESHOT));
    pthread_create(&thread, NULL, create_later, NULL);
    SHOW(poll(&(struct pollfd){watcher, POLLIN}, 1, -1));
    pthread_join(thread, NULL);
    show_events("once");
    SHOW(inotify_rm_watch(watcher, 1));
    SHOW(inotify_rm_watch(watcher, inotify_add_watch(watcher, "d", IN_CREATE)));
    show_events("removed");
}
