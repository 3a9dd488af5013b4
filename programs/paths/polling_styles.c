// Model-labelled. The input only picks how main passes the time while it waits. Every style waits for the flag, so the digest is never read early.
// args: y
// expect: digest single-ordering
// expect: hashed k-witness-harmless
#include <ctype.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static unsigned digest;
static volatile int hashed;

static void *hasher(void *arg) {
    unsigned hash = 5381;
    for (const char *p = arg; *p != '\0'; p++)
        hash = hash * 33 + (unsigned char)*p;
    digest = hash; // race:digest
    hashed = 1; // race:hashed
    return NULL;
}

int main(int argc, char **argv) {
    char *style = argc > 1 ? argv[1] : "y";
    pthread_t t;
    pthread_create(&t, NULL, hasher, style);
    while (!hashed) { // race:hashed
        if (style[0] == 'y')
            sched_yield();
        else if (isdigit((unsigned char)style[0]))
            usleep(100);
    }
    printf("digest %08x\n", digest); // race:digest
    pthread_join(t, NULL);
    return 0;
}
