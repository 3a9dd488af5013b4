// Private copies of objects are each constructed and destroyed once.

#include <cassert>
#include <omp.h>

static int alive;

struct Counted {
    int value;

    Counted(int value = 0) : value(value) {
#pragma omp atomic
        alive++;
    }
    Counted(const Counted &other) : Counted(other.value) {}
    ~Counted() {
#pragma omp atomic
        alive--;
    }
};

#pragma omp declare reduction(merge:Counted : omp_out.value += omp_in.value)

int main() {
    {
        Counted step(2), total;
#pragma omp parallel for schedule(dynamic) firstprivate(step) reduction(merge : total)
        for (int i = 0; i < 3; i++) {
            try {
                throw i;
            } catch (int thrown) {
                total.value += thrown * step.value;
            }
        }
#pragma omp parallel
#pragma omp single
        {
#pragma omp task firstprivate(step)
            assert(step.value++ == 2);
#pragma omp taskloop num_tasks(2) firstprivate(step) reduction(merge : total)
            for (int i = 0; i < 3; i++) total.value += step.value;
        }
        assert(total.value == 12 && alive == 2);
    }
    assert(alive == 0);
}
