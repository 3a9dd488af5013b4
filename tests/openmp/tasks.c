// Tasks, their dependences, and the waits for them.

#include <assert.h>
#include <omp.h>
#include <pthread.h>

static int fibonacci(int n) {
    if (n < 2) return n;
    int first, second;
#pragma omp task shared(first) final(n < 4) untied
    {
        first = fibonacci(n - 1);
#pragma omp taskyield
        assert(omp_in_explicit_task() && (n >= 4 || omp_in_final()));
    }
#pragma omp task shared(second) if (n % 2)
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

static void dependences(void) {
    int value = 0, seen[2], apart = 0;
    omp_depend_t writes;
#pragma omp depobj(writes) depend(inout : value)
#pragma omp task shared(value) depend(out : value) depend(in : value)
    value = 1;
    for (int i = 0; i < 2; i++) {
#pragma omp task shared(value, seen) depend(in : value)
        seen[i] = value;
    }
    for (int i = 0; i < 2; i++) {
#pragma omp task shared(value, seen) depend(mutexinoutset : value)
        value += seen[0] + seen[1];
    }
#pragma omp task shared(value) depend(depobj : writes)
    value *= 2;
#pragma omp task shared(apart) depend(out : apart)
    apart = 1;
#pragma omp task shared(value, apart) depend(inout : omp_all_memory)
    value += apart;
#pragma omp task shared(value) depend(in : value) if (0)
    assert(value == 11);
#pragma omp depobj(writes) destroy
}

static int delivered;

static void *deliver(void *event) {
    delivered = 1;
    omp_fulfill_event((omp_event_handle_t)event);
    return NULL;
}

static void detached(void) {
    omp_event_handle_t event;
    pthread_t outsider;
    delivered = 0;
#pragma omp task detach(event) depend(out : delivered)
    {}
#pragma omp task depend(in : delivered)
    assert(delivered);
    pthread_create(&outsider, NULL, deliver, (void *)event);
#pragma omp taskwait
    pthread_join(outsider, NULL);
}

static void loops_and_groups(void) {
    int sum = 0, last = 0;
#pragma omp taskloop grainsize(2) reduction(+ : sum) lastprivate(last)
    for (int i = 9; i > 0; i -= 2) sum += last = i;
#pragma omp taskgroup task_reduction(+ : sum)
#pragma omp task in_reduction(+ : sum)
    {
        sum += 100;
#pragma omp task in_reduction(+ : sum)
        sum += 1000;
    }
    assert(sum == 1125 && last == 1);
}

static void all(void) {
    assert(fibonacci(5) == 5);
    dependences();
    detached();
    loops_and_groups();
}

int main(void) {
    int members = 0;
    all();
#pragma omp parallel reduction(task, + : members)
    {
#pragma omp single nowait
        all();
#pragma omp task in_reduction(+ : members)
        members++;
    }
    assert(members == omp_get_max_threads());
}
