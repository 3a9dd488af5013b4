// Each schedule runs each iteration once, and orders what it promises to.

#include <assert.h>
#include <omp.h>

enum { MOST = 9 };

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define VISIT(type, ...)                                                                           \
    PRAGMA(omp for lastprivate(last) reduction(+ : sum) schedule(__VA_ARGS__))                     \
    for (type i = count; i > 0; i--) visits[i - 1]++, last = i, sum++;                             \
    assert(count == 0 || last == 1);                                                               \
    PRAGMA(omp barrier)

static void schedules(int count) {
    int visits[MOST] = {0}, last = -1, sum = 0;
    omp_set_schedule(omp_sched_static, 2);
#pragma omp parallel
    {
        VISIT(int, static)
        VISIT(unsigned long, static, 2)
        VISIT(int, simd : static, 2)
        VISIT(unsigned, dynamic, 2)
        VISIT(long, guided)
        VISIT(int, runtime)
    }
    for (int i = 0; i < count; i++) assert(visits[i] == 6);
    assert(sum == 6 * count);
}

// There are more of them than a team can be in at once.
static void loops_with_no_barrier(void) {
    int visits[11] = {0};
    for (int region = 0; region < 2; region++) {
#pragma omp parallel num_threads(2)
        for (int loop = 0; loop < 11; loop++) {
#pragma omp for schedule(dynamic) nowait
            for (int i = 0; i < 1; i++) visits[loop]++;
        }
    }
    for (int loop = 0; loop < 11; loop++) assert(visits[loop] == 2);
}

static void in_order(void) {
    int digits = 0, paths[3][3], sections[2] = {0};
#pragma omp parallel
    {
#pragma omp for ordered schedule(dynamic) nowait
        for (int i = 1; i <= 5; i++) {
            if (i == 3) continue;
#pragma omp ordered
            digits = 10 * digits + i;
        }
#pragma omp for ordered(2) nowait
        for (int i = 0; i < 3; i++) {
            for (int j = 0; j < 3; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i - 1, j + 1)
                paths[i][j] = i == 0 ? 1 : paths[i - 1][j] + (j < 2 ? paths[i - 1][j + 1] : 0);
#pragma omp ordered depend(source)
            }
        }
#pragma omp sections
        {
#pragma omp section
            sections[0]++;
#pragma omp section
            sections[1]++;
        }
    }
    assert(digits == 1245 && paths[2][0] == 4 && sections[0] == 1 && sections[1] == 1);
}

int main(void) {
    schedules(0);
    schedules(2);
    schedules(MOST);
    loops_with_no_barrier();
    in_order();
}
