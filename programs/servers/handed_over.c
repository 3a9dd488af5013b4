// The acceptor fills in a job and passes its address through a pipe, which orders it before the worker's use.
// client: 6000 send abc | expect \n
// client: 6000 send de | expect \n
// expect: none
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct job {
    int connection;
    long size;
};

static int queue[2];

static void *work(void *unused) {
    for (struct job *job; read(queue[0], &job, sizeof job) > 0; free(job)) {
        dprintf(job->connection, "%ld bytes\n", job->size);
        close(job->connection);
    }
    return unused;
}

int main(void) {
    struct sockaddr_in address = {AF_INET, htons(6000), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8) || pipe(queue)) return 1;
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    for (;;) {
        struct job *job = malloc(sizeof *job);
        char request[16];
        job->connection = accept(listener, NULL, NULL);
        job->size = read(job->connection, request, sizeof request);
        write(queue[1], &job, sizeof job);
    }
}
