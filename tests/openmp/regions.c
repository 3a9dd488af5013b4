// Regions, their settings, and what one thread does at a time.

#include <assert.h>
#include <omp.h>
#include <pthread.h>

static int own;
#pragma omp threadprivate(own)

static void alone_and_in_turn(void) {
    int singles = 0, masters = 0, members = 0, locked = 0, nested = 0;
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
    own = 7;
#pragma omp parallel copyin(own)
    {
        int handed;
        own += omp_get_thread_num();
        for (int round = 0; round < 3; round++) {
#pragma omp single copyprivate(handed)
            handed = ++singles;
            assert(handed == round + 1);
        }
#pragma omp master
        masters++;
#pragma omp critical
        members++;
        while (!omp_test_lock(&lock)) continue;
        locked++;
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);
        assert(omp_test_nest_lock(&nest) == 2);
        omp_unset_nest_lock(&nest);
        nested++;
        omp_unset_nest_lock(&nest);
#pragma omp barrier
        assert(members == omp_get_num_threads() && masters == 1);
    }
    assert(members == omp_get_max_threads() && members > 1 && locked == members && nested == members);
    omp_destroy_lock(&lock);
    omp_destroy_nest_lock(&nest);
#pragma omp parallel
    assert(own == 7 + omp_get_thread_num());
}

static void nesting(int inner_size) {
    int members = 0;
#pragma omp parallel num_threads(2) reduction(+ : members)
    {
        int outer = omp_get_thread_num();
        omp_set_num_threads(2);
#pragma omp parallel if (members > 0)
#pragma omp parallel reduction(+ : members)
        {
            assert(omp_get_level() == 3 && omp_get_active_level() == inner_size);
            assert(omp_get_ancestor_thread_num(1) == outer && omp_get_ancestor_thread_num(4) == -1);
            assert(omp_get_team_size(2) == 1 && omp_get_num_threads() == inner_size);
            members++;
        }
    }
    assert(members == 2 * inner_size && !omp_in_parallel() && omp_get_max_threads() > 2);
}

static void *nest_teams(void *unused) {
    omp_set_max_active_levels(2);
    nesting(2);
    return unused;
}

int main(void) {
    double start = omp_get_wtime();
    alone_and_in_turn();
    nesting(1);
    assert(omp_get_wtime() > start);

    // The process ends only if the workers of both threads end with them.
    pthread_t thread;
    pthread_create(&thread, NULL, nest_teams, NULL);
    pthread_exit(NULL);
}
