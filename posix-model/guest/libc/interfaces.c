// The machine's network interfaces, of which loopback is the only one, and batches of messages.

#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <sys/socket.h>

#define NAME "lo"
enum { INDEX = 1, FLAGS = IFF_UP | IFF_LOOPBACK | IFF_RUNNING | 1 << 16 /* IFF_LOWER_UP */ };

unsigned if_nametoindex(const char *name) {
    return strcmp(name, NAME) == 0 ? INDEX : (errno = ENODEV, 0);
}
char *if_indextoname(unsigned index, char name[IF_NAMESIZE]) {
    return index == INDEX ? strcpy(name, NAME) : null_with(ENXIO);
}

struct if_nameindex *if_nameindex(void) {
    struct if_nameindex *list = calloc(2, sizeof *list);
    *list = (struct if_nameindex){INDEX, strdup(NAME)};
    return list;
}

void if_freenameindex(struct if_nameindex *list) {
    free(list->if_name);
    free(list);
}

int getifaddrs(struct ifaddrs **first) {
    struct {
        struct ifaddrs entries[3];
        struct sockaddr_ll link;
        struct sockaddr_in four, four_mask;
        struct sockaddr_in6 six, six_mask;
        char name[sizeof NAME];
    } *all = calloc(1, sizeof *all);
    strcpy(all->name, NAME);
    all->link = (struct sockaddr_ll){AF_PACKET, .sll_ifindex = INDEX, .sll_hatype = ARPHRD_LOOPBACK,
                                     .sll_halen = 6};
    all->four = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    all->four_mask = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(IN_CLASSA_NET)}};
    all->six = (struct sockaddr_in6){AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    all->six_mask.sin6_family = AF_INET6;
    memset(&all->six_mask.sin6_addr, 0xff, sizeof(struct in6_addr));
    struct ifaddrs *entries = *first = all->entries;
    entries[0] = (struct ifaddrs){entries + 1,        all->name, FLAGS,
                                  (void *)&all->link, NULL,      {(void *)&all->link}};
    entries[1] = (struct ifaddrs){
        entries + 2,         all->name, FLAGS, (void *)&all->four, (void *)&all->four_mask,
        {(void *)&all->four}};
    entries[2] =
        (struct ifaddrs){NULL, all->name, FLAGS, (void *)&all->six, (void *)&all->six_mask};
    return 0;
}

void freeifaddrs(struct ifaddrs *first) { free(first); }

// An error after the first message only ends the batch.
static int batch_result(unsigned done, int error_before) {
    if (done == 0) return -1;
    errno = error_before;
    return done;
}

int sendmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags) {
    int error_before = errno;
    for (unsigned done = 0; done < count; done++) {
        ssize_t size = sendmsg(socket, &messages[done].msg_hdr, flags);
        if (size < 0) return batch_result(done, error_before);
        messages[done].msg_len = size;
    }
    return count;
}

int recvmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags,
             struct timespec *timeout) {
    if (timeout) __forebode_unsupported("`recvmmsg` with a timeout");
    int error_before = errno;
    for (unsigned done = 0; done < count; done++) {
        int hurry = done > 0 && flags & MSG_WAITFORONE ? MSG_DONTWAIT : 0;
        ssize_t size = recvmsg(socket, &messages[done].msg_hdr, (flags & ~MSG_WAITFORONE) | hurry);
        if (size < 0) return batch_result(done, error_before);
        messages[done].msg_len = size;
    }
    return count;
}
