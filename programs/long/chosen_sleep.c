// Model-labelled. The two orders differ only in how long main sleeps, and the time is then checked.
// expect: slow spec-violated
#include <assert.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static int slow;

static void *back_off(void *unused) {
    slow = 1; // race:slow
    return unused;
}

int main(void) {
    time_t start = time(NULL);
    pthread_t other;
    pthread_create(&other, NULL, back_off, NULL);
    int is_slow = slow; // race:slow
    pthread_join(other, NULL);
    sleep(is_slow ? 30 : 1);
    assert(time(NULL) - start < 20);
    return 0;
}
