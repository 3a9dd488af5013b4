// Two connections number their visits without a lock, so both can be told that they came first.
// client: 8080 send hello\n | expect \n
// client: 8080 send hello\n | expect \n
// expect: visits output-differs
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static int visits;

static void *serve(void *argument) {
    int connection = (int)(long)argument;
    char request[16];
    while (read(connection, request, sizeof request) > 0) {
        int number = ++visits; // race:visits
        dprintf(connection, "visitor %d\n", number);
    }
    close(connection);
    return NULL;
}

int main(void) {
    struct sockaddr_in address = {AF_INET, htons(8080), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8)) return 1;
    for (;;) {
        pthread_t thread;
        pthread_create(&thread, NULL, serve, (void *)(long)accept(listener, NULL, NULL));
        pthread_detach(thread);
    }
}
