// The scripts only look and ask for help. A client that sends `R` frees the message under the other's feet.
// client: 7000 send L | wait
// client: 7000 send H | wait
// expect: motd spec-violated
// expect: commands k-witness-harmless
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *motd;
static int has_had_commands;

static void *serve(void *argument) {
    int connection = (int)(long)argument;
    char command;
    if (read(connection, &command, 1) != 1) return NULL;
    has_had_commands = 1; // race:commands
    if (command == 'L') {
        write(connection, motd, 3); // race:motd
    } else if (command == 'R') {
        char *fresh = strdup("hi\n");
        free(motd); // race:motd
        motd = fresh; // race:motd
        write(connection, "ok\n", 3);
    } else {
        write(connection, "L or R\n", 7);
    }
    return NULL;
}

int main(void) {
    struct sockaddr_in address = {AF_INET, htons(7000), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8)) return 1;
    motd = strdup("hi\n");
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, serve, (void *)(long)accept(listener, NULL, NULL));
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
