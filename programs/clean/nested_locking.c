// Model-labelled. The recursive mutex stays held until its outermost unlock, and the error-checking one refuses a second lock and a stray unlock. Both counters are always guarded.
// expect: none
#include <assert.h>
#include <errno.h>
#include <pthread.h>

static pthread_mutex_t tree_lock, audit_lock;
static int visited, audits;

static void init_mutex(pthread_mutex_t *mutex, int type) {
    pthread_mutexattr_t attr;
    pthread_mutexattr_init(&attr);
    pthread_mutexattr_settype(&attr, type);
    pthread_mutex_init(mutex, &attr);
    pthread_mutexattr_destroy(&attr);
}

static void visit(int depth) {
    pthread_mutex_lock(&tree_lock);
    if (depth > 0)
        visit(depth - 1);
    visited++;
    pthread_mutex_unlock(&tree_lock);
}

static void *walker(void *arg) {
    visit(2);
    pthread_mutex_lock(&audit_lock);
    int relocked = pthread_mutex_lock(&audit_lock);
    audits++;
    pthread_mutex_unlock(&audit_lock);
    assert(relocked == EDEADLK);
    return NULL;
}

int main(void) {
    pthread_t a, b;
    init_mutex(&tree_lock, PTHREAD_MUTEX_RECURSIVE);
    init_mutex(&audit_lock, PTHREAD_MUTEX_ERRORCHECK);
    pthread_create(&a, NULL, walker, NULL);
    pthread_create(&b, NULL, walker, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    int stray = pthread_mutex_unlock(&audit_lock);
    assert(stray == EPERM && visited == 6 && audits == 2);
    return 0;
}
