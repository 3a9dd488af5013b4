// Each construct that the model has, used correctly.

#include <assert.h>

int omp_get_thread_num(void);
int omp_get_num_threads(void);
int omp_get_max_threads(void);

static int own;
#pragma omp threadprivate(own)

static void loops(int count) {
    int visits[20] = {0}, last = -1, last_chunked = -1;
    long sum = 0;
#pragma omp parallel
    {
#pragma omp for lastprivate(last)
        for (int i = 0; i < count; i++) visits[i]++, last = i;
#pragma omp for schedule(static, 3) lastprivate(last_chunked)
        for (long i = count - 1; i >= 0; i--) visits[i]++, last_chunked = i;
#pragma omp for reduction(+ : sum)
        for (unsigned i = 0; i < count; i++) sum += visits[i];
        assert(sum == 2 * count);
    }
    for (int i = 0; i < count; i++) assert(visits[i] == 2);
    assert(count == 0 || last == count - 1 && last_chunked == 0);
}

int main(void) {
    for (int count = 0; count < 20; count += count < 5 ? 1 : 7) loops(count);

    int singles = 0, masters = 0, members = 0, first = 0, second = 0;
#pragma omp parallel
    {
        own = omp_get_thread_num() + 1;
        for (int round = 0; round < 3; round++) {
#pragma omp single
            singles++;
        }
#pragma omp master
        masters++;
#pragma omp critical
        members++;
#pragma omp barrier
        assert(members == omp_get_num_threads() && masters == 1 && singles == 3);
#pragma omp sections
        {
#pragma omp section
            first++;
#pragma omp section
            second++;
        }
#pragma omp parallel
        assert(omp_get_num_threads() == 1 && omp_get_thread_num() == 0);
    }
    assert(members == omp_get_max_threads() && members > 1 && first == 1 && second == 1);

#pragma omp parallel
    assert(own == omp_get_thread_num() + 1);
#pragma omp parallel if (members == 0)
    assert(omp_get_num_threads() == 1);
#pragma omp parallel num_threads(6)
    assert(omp_get_num_threads() == 6);
}
