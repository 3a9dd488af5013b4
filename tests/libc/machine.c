// What a process learns of itself and its machine, as far as that is the same everywhere.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <grp.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <obstack.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <termios.h>
#include <unistd.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free
#define SHOW(value) printf("%s = %ld\n", #value, (long)(value))

// The number in this word after the first `key` in a file.
static long number_in(const char *path, const char *key, int word) {
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    fread(text, 1, sizeof text - 1, file);
    fclose(file);
    char *at = strtok(strstr(text, key) + strlen(key), " \t\n");
    while (word--) at = strtok(NULL, " \t\n");
    return atol(at);
}

static int count_entries(const char *path) {
    int count = 0;
    DIR *directory = opendir(path);
    while (readdir(directory)) count++;
    closedir(directory);
    return count;
}

static void *count_threads(void *unused) {
    char path[32];
    sprintf(path, "/proc/%d/stat", getpid());
    SHOW(number_in(path, ")", 17));
    SHOW(number_in("/proc/self/status", "Threads:", 0));
    SHOW(count_entries("/proc/self/task"));
    return NULL;
}

static void process(void) {
    pthread_t thread;
    count_threads(NULL);
    pthread_create(&thread, NULL, count_threads, NULL);
    pthread_join(thread, NULL);
    SHOW(number_in("/proc/self/stat", "", 0) == getpid());
    SHOW(number_in("/proc/self/stat", ")", 21) > 0 && number_in("/proc/self/statm", "", 1) > 0);
    SHOW(number_in("/proc/self/status", "TracerPid:", 0));
    SHOW(number_in("/proc/meminfo", "MemTotal:", 0) > 0 && number_in("/proc/uptime", "", 0) > 0);
    SHOW(number_in("/proc/cpuinfo", "processor", 1) + (number_in("/proc/stat", "cpu0", 3) >= 0));
    prctl(PR_SET_NAME, "7up");
    SHOW(number_in("/proc/self/comm", "", 0));

    char link[32], target[4096] = "";
    int before = count_entries("/proc/self/fd"), file = creat("named", 0600);
    SHOW(count_entries("/proc/self/fd") - before);
    sprintf(link, "/proc/self/fd/%d", file);
    readlink(link, target, sizeof target);
    puts(strrchr(target, '/'));
    SHOW(access(link, W_OK));
    close(file);
    SHOW(access(link, F_OK));
}

static void network(void) {
    struct ifaddrs *first;
    getifaddrs(&first);
    for (struct ifaddrs *each = first; each; each = each->ifa_next)
        if (each->ifa_flags & IFF_LOOPBACK && each->ifa_addr->sa_family == AF_INET) {
            printf("%s %s ", each->ifa_name,
                   inet_ntoa(((struct sockaddr_in *)each->ifa_addr)->sin_addr));
            puts(inet_ntoa(((struct sockaddr_in *)each->ifa_netmask)->sin_addr));
            break;
        }
    freeifaddrs(first);
    char name[IF_NAMESIZE], buffer[1024];
    printf("%s %u\n", if_indextoname(if_nametoindex("lo"), name), if_nametoindex("none"));

    struct hostent entry, *host;
    int failure;
    SHOW(gethostbyname_r("127.0.0.9", &entry, buffer, sizeof buffer, &host, &failure));
    printf("%s %d %s\n", host->h_name, host->h_length, inet_ntoa(*(struct in_addr *)host->h_addr));
    SHOW(gethostbyname_r("127.0.0.9", &entry, buffer, 2, &host, &failure));
    h_errno = HOST_NOT_FOUND;
    puts(hstrerror(h_errno));

    int ends[2];
    char in[3][4] = {0};
    struct iovec out[] = {{"ab", 2}, {"c", 1}}, rooms[] = {{in[0], 3}, {in[1], 3}, {in[2], 3}};
    struct mmsghdr sent[2] = {0}, received[3] = {0};
    for (int index = 0; index < 2; index++)
        sent[index].msg_hdr = (struct msghdr){.msg_iov = out + index, .msg_iovlen = 1};
    for (int index = 0; index < 3; index++)
        received[index].msg_hdr = (struct msghdr){.msg_iov = rooms + index, .msg_iovlen = 1};
    socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
    SHOW(sendmmsg(ends[0], sent, 2, 0));
    SHOW(recvmmsg(ends[1], received, 3, MSG_WAITFORONE, NULL));
    printf("%s %u %s %u\n", in[0], received[0].msg_len, in[1], sent[1].msg_len);
    SHOW(recvmmsg(ends[1], received, 3, MSG_DONTWAIT, NULL) == -1 && errno == EAGAIN);
}

static void utilities(void) {
    struct obstack stack;
    obstack_init(&stack);
    char *kept = obstack_copy0(&stack, "kept", 4), *mark = obstack_alloc(&stack, 1);
    for (int index = 0; index < 1000; index++) obstack_grow(&stack, "0123456789", 10);
    obstack_1grow(&stack, 0);
    SHOW(strlen(obstack_finish(&stack)));
    obstack_free(&stack, mark);
    printf("%s %d\n", kept, obstack_alloc(&stack, 1) == mark);
    obstack_free(&stack, NULL);

    struct termios modes = {.c_iflag = ~0, .c_lflag = ~0};
    cfmakeraw(&modes), cfsetospeed(&modes, B115200);
    printf("%x %x %x %x\n", modes.c_iflag, modes.c_lflag, modes.c_cflag, cfgetispeed(&modes));
    printf("%s %s %s %s\n", getpwent()->pw_name, getgrent()->gr_name, sigabbrev_np(11),
           sigdescr_np(13));
    endpwent(), endgrent();
    putpwent(&(struct passwd){"a", "x", 1, 2, "b:c", "/", "/bin/sh"}, stdout);
    putgrent(&(struct group){"g", "x", 3, (char *[]){"a", "b", NULL}}, stdout);
    SHOW(arc4random_uniform(5) < 5 && getentropy((char[8]){0}, 8) == 0);
    SHOW(fegetround() + fesetround(FE_TONEAREST) + rpmatch("Yes"));
}

int main(void) {
    process();
    network();
    utilities();
}
