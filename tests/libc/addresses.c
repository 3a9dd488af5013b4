// IP addresses as text, and looking up numeric names, which needs no name server.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>

static void convert(const char *text) {
    unsigned char bytes[16];
    char spelled[INET6_ADDRSTRLEN];
    struct in_addr loose = {0};
    printf("[%s] %d ", text, inet_aton(text, &loose));
    printf("%s %x", inet_ntoa(loose), ntohl(inet_addr(text)));
    for (int family = AF_INET; family <= AF_INET6; family += AF_INET6 - AF_INET)
        printf(" %s", inet_pton(family, text, bytes) ? inet_ntop(family, bytes, spelled, sizeof spelled) : "-");
    puts("");
}

static void look_up(const char *name, const char *port, int flags, int family, int type) {
    flags |= AI_NUMERICHOST | AI_NUMERICSERV;
    struct addrinfo hints = {flags, family, type}, *list;
    int error = getaddrinfo(name, port, &hints, &list);
    if (error) {
        printf("%d %s\n", error, gai_strerror(error));
        return;
    }
    for (struct addrinfo *entry = list; entry; entry = entry->ai_next) {
        char host[64], service[8];
        getnameinfo(entry->ai_addr, entry->ai_addrlen, host, sizeof host, service, sizeof service,
                    NI_NUMERICHOST | NI_NUMERICSERV);
        printf("%d %d %d %u %s %s %s\n", entry->ai_family, entry->ai_socktype, entry->ai_protocol,
               entry->ai_addrlen, host, service, entry->ai_canonname ?: "-");
    }
    freeaddrinfo(list);
}

int main(void) {
    const char *texts[] = {"127.0.0.1", "127.1", "0x7f.010.258", "1.2.3.256", "01.2.3.4", "1.2.3.4.5",
                           "1.2.3.4 rest", "1.", "", "4294967295", "::", "::1", "::1.2.3.4",
                           "::FFFF:1.2.3.4", "1:0:0:2:0:0:0:3", "1:0:2:3:4:5:6:7", "1::2::3"};
    for (unsigned index = 0; index < sizeof texts / sizeof *texts; index++)
        convert(texts[index]);
    char small[4];
    printf("%p %m\n", inet_ntop(AF_INET, "abcd", small, sizeof small));
    printf("%x %x\n", htons(0x1234), htonl(0x12345678));

    look_up("127.0.0.1", "80", AI_CANONNAME, AF_UNSPEC, 0);
    look_up(NULL, "8080", AI_PASSIVE, AF_INET, SOCK_STREAM);
    look_up(NULL, "53", 0, AF_INET6, SOCK_DGRAM);
    look_up("::1", NULL, 0, AF_UNSPEC, SOCK_STREAM);
    look_up("127.0.0.1", "1", AI_V4MAPPED, AF_INET6, SOCK_STREAM);
    look_up("::1", "1", 0, AF_INET, SOCK_STREAM);
    look_up("localhost", "1", 0, AF_INET, SOCK_STREAM);
    look_up("::1", "http", 0, AF_INET6, SOCK_STREAM);
    look_up(NULL, NULL, 0, AF_INET, SOCK_STREAM);
    look_up("::1", "1", 0, 99, SOCK_STREAM);
    look_up("::1", "1", 0, AF_INET6, 99);
}
