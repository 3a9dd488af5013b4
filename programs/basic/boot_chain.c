// Model-labelled. Three stages pass the turn along two plain flags. The last stage reads what the first wrote, ordered only through the middle one.
// expect: memory single-ordering
// expect: probed k-witness-harmless
// expect: mounted k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static int memory_mb;
static volatile int probed, mounted;

static void *probe(void *arg) {
    memory_mb = 512; // race:memory
    probed = 1; // race:probed
    return NULL;
}

static void *mount_disks(void *arg) {
    while (!probed) // race:probed
        ;
    mounted = 1; // race:mounted
    return NULL;
}

static void *greet(void *arg) {
    unsigned delay = 10;
    while (!mounted) { // race:mounted
        usleep(delay);
        if (delay < 1000)
            delay *= 2;
    }
    printf("booted with %d MB\n", memory_mb); // race:memory
    return NULL;
}

int main(void) {
    pthread_t t[3];
    pthread_create(&t[0], NULL, greet, NULL);
    pthread_create(&t[1], NULL, mount_disks, NULL);
    pthread_create(&t[2], NULL, probe, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(t[i], NULL);
    return 0;
}
