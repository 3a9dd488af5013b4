// Model-labelled. With -w main spins until the count is stored, so the accesses have one order. With -n it skips the wait and prints whatever is there.
// args: -w
// expect: files output-differs
// expect: scanned k-witness-harmless
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static int files;
static volatile int scanned;

static void *scanner(void *arg) {
    files = 17; // race:files
    scanned = 1; // race:scanned
    return NULL;
}

int main(int argc, char **argv) {
    int wait_for_scan = 1, opt;
    while ((opt = getopt(argc, argv, "wn")) != -1) {
        if (opt == '?')
            return 2;
        wait_for_scan = opt == 'w';
    }
    pthread_t t;
    pthread_create(&t, NULL, scanner, NULL);
    if (wait_for_scan)
        while (!scanned) // race:scanned
            sched_yield();
    printf("%d files\n", files); // race:files
    pthread_join(t, NULL);
    return 0;
}
