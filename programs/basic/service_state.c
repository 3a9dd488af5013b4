// Model-labelled. The service stores RUNNING as it starts, which can overwrite an early request to stop. It then sleeps and polls for ever.
// expect: state spec-violated
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum state { STARTING, RUNNING, STOPPING };

static volatile enum state state = STARTING;

static void *service(void *arg) {
    struct timespec pause = {0, 1000000};
    state = RUNNING; // race:state
    while (state != STOPPING) // race:state
        nanosleep(&pause, NULL);
    return NULL;
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, service, NULL);
    usleep(3000);
    state = STOPPING; // race:state
    pthread_join(t, NULL);
    puts("stopped");
    return 0;
}
