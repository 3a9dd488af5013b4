// Model-labelled. Each level hands half of its range to a new thread and joins it before merging. The halves are disjoint, including for qsort and memcpy.
// expect: none
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define COUNT 12

struct range {
    int *values;
    int count;
};

static int ascending(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static void *sort(void *arg) {
    struct range *r = arg;
    if (r->count <= 3) {
        qsort(r->values, r->count, sizeof(int), ascending);
        return NULL;
    }
    int half = r->count / 2;
    struct range low = {r->values, half}, high = {r->values + half, r->count - half};
    pthread_t t;
    pthread_create(&t, NULL, sort, &low);
    sort(&high);
    pthread_join(t, NULL);

    int merged[COUNT], i = 0, j = half;
    for (int n = 0; n < r->count; n++) {
        int take_low = j == r->count || (i < half && r->values[i] <= r->values[j]);
        merged[n] = r->values[take_low ? i++ : j++];
    }
    memcpy(r->values, merged, r->count * sizeof(int));
    return NULL;
}

int main(void) {
    int values[COUNT] = {7, 2, 11, 5, 0, 9, 3, 10, 1, 8, 6, 4};
    sort(&(struct range){values, COUNT});
    for (int i = 0; i < COUNT; i++)
        assert(values[i] == i);
    return 0;
}
