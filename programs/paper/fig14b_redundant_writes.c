// Model-labelled. After Portend+ Figure 14(b). Each thread turns tracing on if it finds it off. It is on at the end whichever of them did so.
// expect: tracing k-witness-harmless
#include <pthread.h>
#include <stdio.h>

static int tracing;

static void enable_tracing(void) {
    if (!tracing) // race:tracing
        tracing = 1; // race:tracing
}

static void *client(void *arg) {
    enable_tracing();
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, client, NULL);
    pthread_create(&b, NULL, client, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    printf("tracing is %s\n", tracing ? "on" : "off");
    return 0;
}
