// The older ways to look up hosts, services and protocols. They know what `getaddrinfo` knows.

#include <netdb.h>
#include <netinet/in.h>

static char *no_aliases[1];

static const struct protoent PROTOCOLS[] = {
    {"ip", no_aliases, IPPROTO_IP},     {"icmp", no_aliases, IPPROTO_ICMP},
    {"tcp", no_aliases, IPPROTO_TCP},   {"udp", no_aliases, IPPROTO_UDP},
    {"ipv6", no_aliases, IPPROTO_IPV6}, {"ipv6-icmp", no_aliases, IPPROTO_ICMPV6},
};

struct protoent *getprotobyname(const char *name) {
    static struct protoent found;
    for (size_t index = 0; index < COUNT(PROTOCOLS); index++)
        if (strcasecmp(name, PROTOCOLS[index].p_name) == 0) return found = PROTOCOLS[index], &found;
    return NULL;
}

struct protoent *getprotobynumber(int number) {
    static struct protoent found;
    for (size_t index = 0; index < COUNT(PROTOCOLS); index++)
        if (number == PROTOCOLS[index].p_proto) return found = PROTOCOLS[index], &found;
    return NULL;
}

// No file stays open between look-ups.
void setprotoent(int stays_open) {}
void endprotoent(void) {}
void setservent(int stays_open) {}
void endservent(void) {}

typedef struct {
    struct servent entry;
    char name[NI_MAXSERV];
} Service;

// The port is in the network's order.
static struct servent *find_service(int port, const char *protocol, Service *service) {
    bool is_udp = protocol && strcmp(protocol, "udp") == 0;
    if (protocol && !is_udp && strcmp(protocol, "tcp") != 0) return NULL;
    struct sockaddr_in address = {AF_INET, port};
    if (getnameinfo((void *)&address, sizeof address, NULL, 0, service->name, NI_MAXSERV,
                    is_udp ? NI_DGRAM : 0))
        return NULL;
    service->entry = (struct servent){service->name, no_aliases, port, is_udp ? "udp" : "tcp"};
    return isdigit(*service->name) ? NULL : &service->entry;
}

struct servent *getservbyport(int port, const char *protocol) {
    static Service service;
    return find_service(port, protocol, &service);
}

struct servent *getservbyname(const char *name, const char *protocol) {
    static Service service;
    struct addrinfo *found;
    if (isdigit((unsigned char)*name) ||
        getaddrinfo(NULL, name, &(struct addrinfo){.ai_family = AF_INET}, &found))
        return NULL;
    int port = ((struct sockaddr_in *)found->ai_addr)->sin_port;
    freeaddrinfo(found);
    return find_service(port, protocol, &service);
}

// What a `struct hostent` points to.
typedef struct {
    char *addresses[2];
    struct in6_addr address;
    char name[64];
} Host;

static int fill_host(struct hostent *entry, Host *host, const char *name, int family,
                     const void *address) {
    int size = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    snprintf(host->name, sizeof host->name, "%s", name);
    host->addresses[0] = memcpy(&host->address, address, size);
    host->addresses[1] = NULL;
    *entry = (struct hostent){host->name, &host->addresses[1], family, size, host->addresses};
    return 0;
}

// Returns a value of `h_errno`.
static int find_by_name(const char *name, int family, struct hostent *entry, Host *host) {
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_family = family}, &found))
        return HOST_NOT_FOUND;
    void *four = &((struct sockaddr_in *)found->ai_addr)->sin_addr,
         *six = &((struct sockaddr_in6 *)found->ai_addr)->sin6_addr;
    fill_host(entry, host, name, found->ai_family, found->ai_family == AF_INET ? four : six);
    freeaddrinfo(found);
    return 0;
}

static int find_by_address(const void *address, socklen_t size, int family, struct hostent *entry,
                           Host *host) {
    struct sockaddr_in four = {AF_INET};
    struct sockaddr_in6 six = {AF_INET6};
    bool is_four = family == AF_INET && size == sizeof four.sin_addr;
    if (!is_four && (family != AF_INET6 || size != sizeof six.sin6_addr)) return HOST_NOT_FOUND;
    memcpy(is_four ? (void *)&four.sin_addr : &six.sin6_addr, address, size);
    char name[sizeof host->name];
    if (getnameinfo(is_four ? (void *)&four : &six, is_four ? sizeof four : sizeof six, name,
                    sizeof name, NULL, 0, NI_NAMEREQD))
        return HOST_NOT_FOUND;
    return fill_host(entry, host, name, family, address);
}

static struct hostent *unless(int failure, struct hostent *entry) {
    if (failure) h_errno = failure;
    return failure ? NULL : entry;
}

struct hostent *gethostbyname2(const char *name, int family) {
    static struct hostent entry;
    static Host host;
    return unless(find_by_name(name, family, &entry, &host), &entry);
}

struct hostent *gethostbyaddr(const void *address, socklen_t size, int family) {
    static struct hostent entry;
    static Host host;
    return unless(find_by_address(address, size, family, &entry, &host), &entry);
}

static Host *host_in(char *buffer, size_t room) {
    size_t padding = -(size_t)buffer % _Alignof(Host);
    return room >= padding + sizeof(Host) ? (Host *)(buffer + padding) : NULL;
}

int gethostbyname2_r(const char *name, int family, struct hostent *entry, char *buffer, size_t room,
                     struct hostent **result, int *failure) {
    Host *host = host_in(buffer, room);
    *failure = host ? find_by_name(name, family, entry, host) : NETDB_INTERNAL;
    *result = *failure ? NULL : entry;
    return host ? 0 : ERANGE;
}

int gethostbyname_r(const char *name, struct hostent *entry, char *buffer, size_t room,
                    struct hostent **result, int *failure) {
    return gethostbyname2_r(name, AF_INET, entry, buffer, room, result, failure);
}

int gethostbyaddr_r(const void *address, socklen_t size, int family, struct hostent *entry,
                    char *buffer, size_t room, struct hostent **result, int *failure) {
    Host *host = host_in(buffer, room);
    *failure = host ? find_by_address(address, size, family, entry, host) : NETDB_INTERNAL;
    *result = *failure ? NULL : entry;
    return host ? 0 : ERANGE;
}

const char *hstrerror(int failure) {
    static const char *const messages[] = {"Resolver Error 0 (no error)", "Unknown host",
                                           "Host name lookup failure", "Unknown server error",
                                           "No address associated with name"};
    return failure < 0                 ? "Resolver internal error"
           : failure < COUNT(messages) ? messages[failure]
                                       : "Unknown resolver error";
}

void herror(const char *prefix) {
    fprintf(stderr, "%s%s%s\n", prefix ?: "", prefix && *prefix ? ": " : "", hstrerror(h_errno));
}
