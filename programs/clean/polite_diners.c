// Model-labelled. Each diner takes one fork and tries the other. On failure it puts the first down and takes both in the global order, so there is no deadlock. A spinlock guards the count.
// expect: none
#include <assert.h>
#include <pthread.h>
#include <stdint.h>

#define DINERS 3

static pthread_mutex_t forks[DINERS];
static pthread_spinlock_t count_lock;
static int uses[DINERS];
static int meals;

static void *diner(void *arg) {
    int left = (int)(intptr_t)arg, right = (left + 1) % DINERS;
    pthread_mutex_lock(&forks[left]);
    if (pthread_mutex_trylock(&forks[right]) != 0) {
        pthread_mutex_unlock(&forks[left]);
        pthread_mutex_lock(&forks[left < right ? left : right]);
        pthread_mutex_lock(&forks[left < right ? right : left]);
    }
    uses[left]++;
    uses[right]++;
    pthread_mutex_unlock(&forks[left]);
    pthread_mutex_unlock(&forks[right]);

    pthread_spin_lock(&count_lock);
    meals++;
    pthread_spin_unlock(&count_lock);
    return NULL;
}

int main(void) {
    pthread_t t[DINERS];
    pthread_spin_init(&count_lock, PTHREAD_PROCESS_PRIVATE);
    for (int i = 0; i < DINERS; i++)
        pthread_mutex_init(&forks[i], NULL);
    for (intptr_t i = 0; i < DINERS; i++)
        pthread_create(&t[i], NULL, diner, (void *)i);
    for (int i = 0; i < DINERS; i++)
        pthread_join(t[i], NULL);
    assert(meals == DINERS && uses[0] == 2);
    return 0;
}
