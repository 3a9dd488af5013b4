// Model-labelled. The exit status is the reading of whichever probe wrote last, and one probe is not awaited. It shows once a reading is not zero.
// expect: gauge output-differs
#include <forebode.h>
#include <pthread.h>

enum { PROBES = 4 };

static int gauge;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void *probe(void *unused) {
    int reading = 0;
    pthread_mutex_lock(&turn);
    forebode_symbolic(&reading, sizeof reading, "reading");
    gauge = reading; // race:gauge
    pthread_mutex_unlock(&turn);
    return unused;
}

int main(void) {
    pthread_t probes[PROBES];
    for (int n = 0; n < PROBES; n++)
        pthread_create(&probes[n], NULL, probe, NULL);
    for (int n = 0; n < PROBES - 1; n++)
        pthread_join(probes[n], NULL);
    return gauge; // race:gauge
}
