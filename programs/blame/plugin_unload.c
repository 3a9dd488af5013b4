// Model-labelled. The version is safely behind a spin flag. After raising the flag the loader clears a hook that main tests and then calls, and only that race can crash.
// expect: hook spec-violated
// expect: version single-ordering
// expect: loaded k-witness-harmless
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

static int calls;

static void count_call(void) {
    calls++;
}

static void (*on_load)(void) = count_call;
static int version;
static volatile int loaded;

static void *loader(void *arg) {
    version = 3; // race:version
    loaded = 1; // race:loaded
    on_load = NULL; // race:hook
    return NULL;
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, loader, NULL);
    while (!loaded) // race:loaded
        sched_yield();
    int seen = version; // race:version
    if (on_load != NULL) // race:hook
        on_load(); // race:hook
    pthread_join(t, NULL);
    printf("plugin version %d\n", seen);
    return 0;
}
