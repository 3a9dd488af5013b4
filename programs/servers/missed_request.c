// The worker looks at the backlog before it takes the lock, so it can sleep through the only request.
// client: 5000 send x | expect done
// expect: backlog spec-violated
#include <netinet/in.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER;
static int backlog, connection;

static void *work(void *unused) {
    int is_idle = backlog == 0; // race:backlog
    pthread_mutex_lock(&lock);
    if (is_idle) pthread_cond_wait(&arrived, &lock);
    write(connection, "done", 4);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(void) {
    struct sockaddr_in address = {AF_INET, htons(5000), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8)) return 1;
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    for (;;) {
        int accepted = accept(listener, NULL, NULL);
        pthread_mutex_lock(&lock);
        connection = accepted;
        backlog++; // race:backlog
        pthread_cond_signal(&arrived);
        pthread_mutex_unlock(&lock);
    }
}
