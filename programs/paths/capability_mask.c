// Model-labelled. Capability 0x400 is revoked while a hexadecimal request is checked. Only a request that holds that bit gets an exit status that depends on the order.
// args: 0013
// expect: granted output-differs
#include <pthread.h>
#include <stdlib.h>

static unsigned long granted = 0xffff;

static void *revoke_raw_io(void *arg) {
    granted &= ~0x400ul; // race:granted
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    char *end;
    long wanted = strtol(argv[1], &end, 16);
    if (*end != '\0' || wanted < 0)
        return 2;

    pthread_t t;
    pthread_create(&t, NULL, revoke_raw_io, NULL);
    unsigned long missing = (unsigned long)wanted & ~granted; // race:granted
    pthread_join(t, NULL);
    return missing != 0;
}
