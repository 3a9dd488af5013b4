// Model-labelled. The race changes how many bytes each write call carries. The calls differ, but the stream holds the same bytes.
// expect: chunk k-witness-harmless
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static const char message[] = "the quick brown fox jumps\n";
static size_t chunk = 4;

static void *tuner(void *arg) {
    chunk = 7; // race:chunk
    chunk = 16; // race:chunk
    return NULL;
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, tuner, NULL);
    size_t sent = 0, length = strlen(message);
    while (sent < length) {
        size_t n = chunk; // race:chunk
        if (n > length - sent)
            n = length - sent;
        ssize_t written = write(STDOUT_FILENO, message + sent, n);
        if (written < 0)
            return 1;
        sent += (size_t)written;
    }
    pthread_join(t, NULL);
    return 0;
}
