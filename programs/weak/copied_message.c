// Model-labelled. A message is copied in before a plain flag is set. Under pso the flag can pass the copy, and the reader's own copy then has a null pointer. The flag itself only decides how long the reader waits.
// flags: --memory-model pso
// expect: message spec-violated
// expect: flag k-witness-harmless
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

static struct message {
    long number;
    const char *text;
    long checksum;
} mailbox;
static volatile int is_full;

static void *sender(void *arg) {
    struct message own = {1, "hello", 6};
    mailbox = own; // race:message
    is_full = 1; // race:flag
    return NULL;
}

static void *receiver(void *arg) {
    while (!is_full) // race:flag
        sched_yield();
    struct message own = mailbox; // race:message
    puts(own.text);
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, sender, NULL);
    receiver(NULL);
    pthread_join(thread, NULL);
    return 0;
}
