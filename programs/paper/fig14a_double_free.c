// Model-labelled. After Portend+ Figure 14(a). Both threads can see the tracer as open before either marks it closed, and then both free its buffer.
// expect: tracer spec-violated
#include <pthread.h>
#include <stdlib.h>

static int tracer_open;
static char *trace_buffer;

static void close_tracer(void) {
    if (tracer_open) { // race:tracer
        tracer_open = 0; // race:tracer
        free(trace_buffer); // race:tracer
    }
}

static void *client(void *arg) {
    close_tracer();
    return NULL;
}

int main(void) {
    trace_buffer = malloc(128);
    tracer_open = 1;
    pthread_t a, b;
    pthread_create(&a, NULL, client, NULL);
    pthread_create(&b, NULL, client, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    return 0;
}
