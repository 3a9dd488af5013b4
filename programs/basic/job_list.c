// Model-labelled. Workers test for an empty list before they take the lock and not again. Two can see the last job, and the slower one dereferences NULL.
// expect: head spec-violated
#include <pthread.h>
#include <stdio.h>

struct job {
    struct job *next;
    int cost;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct job jobs[3] = {{&jobs[1], 5}, {&jobs[2], 7}, {NULL, 9}};
static struct job *head = jobs;
static int spent;

static void *worker(void *arg) {
    while (head != NULL) { // race:head
        pthread_mutex_lock(&lock);
        struct job *job = head;
        head = job->next; // race:head
        spent += job->cost;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, worker, NULL);
    pthread_create(&b, NULL, worker, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    printf("spent %d\n", spent);
    return 0;
}
