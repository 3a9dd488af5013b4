// Model-labelled. Each suite runs its check in a thread of its own, and the two grandchildren store different codes. Nothing is printed; the later store becomes the exit status.
// expect: status output-differs
#include <pthread.h>

static int exit_code;

static void *check(void *arg) {
    int code = *(int *)arg;
    if (code != 0)
        exit_code = code; // race:status
    return NULL;
}

static void *suite(void *arg) {
    pthread_t t;
    pthread_create(&t, NULL, check, arg);
    pthread_join(t, NULL);
    return NULL;
}

int main(void) {
    int codes[3] = {3, 0, 4};
    pthread_t t[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&t[i], NULL, suite, &codes[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(t[i], NULL);
    return exit_code;
}
