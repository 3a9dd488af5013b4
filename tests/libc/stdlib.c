// Number parsing, the heap, sorting, random numbers, the environment, and the order of exit.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof array / sizeof *array)

// Not constant, so that the compiler leaves the calls in.
size_t too_much = SIZE_MAX / 2;
int minus_seven = -7;

static void parse_integers(void) {
    const char *inputs[] = {"", " 12", "-12x", "+", "0x", "0x1fz", "017", "zz", "- 1", "0",
                            "9223372036854775807", "9223372036854775808", "-9223372036854775808",
                            "-9223372036854775809", "18446744073709551616", "-1"};
    int bases[] = {0, 2, 10, 16, 36};
    for (size_t i = 0; i < COUNT(inputs); i++) {
        for (size_t j = 0; j < COUNT(bases); j++) {
            char *end;
            errno = 0;
            long value = strtol(inputs[i], &end, bases[j]);
            printf("(%ld %td %d", value, end - inputs[i], errno);
            errno = 0;
            unsigned long natural = strtoul(inputs[i], NULL, bases[j]);
            printf(" %lu %d) ", natural, errno);
        }
        printf("%d\n", atoi(inputs[i]));
    }
}

static void parse_floats(void) {
    const char *inputs[] = {"", " 1.5e3x", "-.5", "5.", ".", "1e", "1e+", "0x", "0x1.8", "0x1p-2",
                            "infinit", "-INFINITY", "nan()", "nan(", "1e400", "1e-400",
                            "0.1", "-0"};
    for (size_t i = 0; i < COUNT(inputs); i++) {
        char *end;
        errno = 0;
        double value = strtod(inputs[i], &end);
        printf("%a %td %d", value, end - inputs[i], errno);
        printf(" %a %La %g\n", strtof(inputs[i], NULL), strtold(inputs[i], NULL), atof(inputs[i]));
    }
}

static void heap(void) {
    char *volatile block = calloc(3, 5);
    strcpy(block, "kept");
    block = realloc(block, 5000);
    char *volatile refused = realloc(block, too_much);
    printf("%s %p\n", block, refused);
    free(block);
    block = calloc(too_much, 4);
    printf("%p\n", block);
    void *aligned;
    printf("%d\n", posix_memalign(&aligned, 3, 8));
    printf("%d\n", posix_memalign(&aligned, 8192, 8));
    printf("%d\n", (int)((uintptr_t)aligned % 8192));
    free(aligned);
}

static int by_tens(const void *a, const void *b) {
    return *(const int *)a / 10 - *(const int *)b / 10;
}

static int by_remainder(const void *a, const void *b, void *divisor) {
    return *(const int *)a % *(int *)divisor - *(const int *)b % *(int *)divisor;
}

static void sort(void) {
    int numbers[25], divisor = 7;
    for (size_t i = 0; i < COUNT(numbers); i++)
        numbers[i] = rand() % 100;
    qsort_r(numbers, COUNT(numbers), sizeof *numbers, by_remainder, &divisor);
    qsort(numbers, COUNT(numbers), sizeof *numbers, by_tens);
    for (size_t i = 0; i < COUNT(numbers); i++)
        printf("%d ", numbers[i]);
    for (int key = 0; key < 110; key += 10) {
        int *found = bsearch(&key, numbers, COUNT(numbers), sizeof *numbers, by_tens);
        printf("[%td]", found ? found - numbers : -1);
    }
    putchar('\n');
}

static void random_numbers(void) {
    printf("%ld\n", lrand48());
    unsigned seeds[] = {0, 42, 0x80000000, -1};
    for (size_t i = 0; i < COUNT(seeds); i++) {
        srand(seeds[i]);
        srand48(seeds[i]);
        printf("%d %ld %d", rand(), random(), rand_r(&seeds[i]));
        printf(" %a %ld %ld\n", drand48(), lrand48(), mrand48());
    }
}

static void environment(void) {
    static char entry[] = "FOREBODE_B=put";
    setenv("FOREBODE_A", "first", 0);
    setenv("FOREBODE_A", "ignored", 0);
    putenv(entry);
    printf("%s %s %p\n", getenv("FOREBODE_A"), getenv("FOREBODE_B"), getenv("FOREBODE_"));
    setenv("FOREBODE_B", "replaced", 1);
    unsetenv("FOREBODE_A");
    printf("%p %s %d\n", getenv("FOREBODE_A"), getenv("FOREBODE_B"), setenv("A=B", "", 1));
}

static void registered_first(void) {
    puts("registered first");
}

static void registered_last(void) {
    puts("registered last");
}

__attribute__((constructor)) static void constructor(void) {
    puts("constructor");
}

__attribute__((destructor(200))) static void early_destructor(void) {
    puts("early destructor");
}

__attribute__((destructor(101))) static void late_destructor(void) {
    puts("late destructor");
}

static void told_the_status(int status, void *argument) {
    printf("%d and %s\n", status, (char *)argument);
}

int main(void) {
    parse_integers();
    parse_floats();
    heap();
    sort();
    random_numbers();
    environment();
    div_t small = div(minus_seven, 2);
    ldiv_t large = ldiv(100, minus_seven);
    printf("%d %d %ld %ld %d %ld %d %x\n", small.quot, small.rem, large.quot, large.rem,
           abs(minus_seven), labs(minus_seven), ffs(minus_seven * 8), htonl(minus_seven));
    atexit(registered_first);
    atexit(registered_last);
    on_exit(told_the_status, "an argument");
    exit(0);
}
