// Sorting and searching, which call back into the program.

#include <stddef.h>

#define WEAK __attribute__((weak))

void *malloc(size_t size);
void free(void *block);
void *memcpy(void *to, const void *from, size_t size);
_Noreturn void abort(void);

typedef int compare_fn(const void *, const void *);
typedef int compare_with_fn(const void *, const void *, void *);

struct sort {
    size_t size;
    // Only one of the two is set.
    compare_fn *compare;
    compare_with_fn *compare_with;
    void *context;
    // As large as the array.
    char *scratch;
};

static int in_order(const struct sort *sort, const char *a, const char *b) {
    return (sort->compare ? sort->compare(a, b) : sort->compare_with(a, b, sort->context)) <= 0;
}

// Stable, like glibc's, so that equal elements end up where they do natively.
static void merge_sort(const struct sort *sort, char *first, size_t count) {
    if (count < 2)
        return;
    size_t size = sort->size;
    char *middle = first + count / 2 * size, *end = first + count * size;
    merge_sort(sort, first, count / 2);
    merge_sort(sort, middle, count - count / 2);

    char *left = first, *right = middle, *merged = sort->scratch;
    for (; left < middle && right < end; merged += size) {
        if (in_order(sort, left, right)) {
            memcpy(merged, left, size);
            left += size;
        } else {
            memcpy(merged, right, size);
            right += size;
        }
    }
    // What remains of the right half is in its place already.
    memcpy(merged, left, middle - left);
    memcpy(first, sort->scratch, right - first);
}

static void sort_array(struct sort *sort, void *first, size_t count) {
    if (count < 2 || sort->size == 0)
        return;
    sort->scratch = malloc(count * sort->size);
    if (!sort->scratch)
        abort();
    merge_sort(sort, first, count);
    free(sort->scratch);
}

WEAK void qsort(void *first, size_t count, size_t size, compare_fn *compare) {
    sort_array(&(struct sort){.size = size, .compare = compare}, first, count);
}

WEAK void qsort_r(void *first, size_t count, size_t size, compare_with_fn *compare, void *context) {
    struct sort sort = {.size = size, .compare_with = compare, .context = context};
    sort_array(&sort, first, count);
}

WEAK void *bsearch(const void *key, const void *first, size_t count, size_t size,
                   compare_fn *compare) {
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        char *element = (char *)first + middle * size;
        int order = compare(key, element);
        if (order == 0)
            return element;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}
