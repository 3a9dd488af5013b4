// Every conversion of printf, with its flags, and every member of the family.
#define _GNU_SOURCE
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#pragma clang diagnostic ignored "-Wformat"
#define COUNT(array) (sizeof array / sizeof *array)

static const char *flags[] = {"", "-", "+", " ", "#", "0", "+0", "-#", "#0"};
static const char *shapes[] = {"", "1", "12", ".0", ".1", ".10", "12.4"};

static void for_each_format(const char *length, const char *conversions, ...) {
    for (; *conversions; conversions++) {
        for (size_t flag = 0; flag < COUNT(flags); flag++)
            for (size_t shape = 0; shape < COUNT(shapes); shape++) {
                char format[32];
                sprintf(format, "[%%%s%s%s%c]", flags[flag], shapes[shape], length, *conversions);
                va_list arguments;
                va_start(arguments, conversions);
                vprintf(format, arguments);
                va_end(arguments);
            }
        putchar('\n');
    }
}

static void integers(void) {
    int values[] = {0, 1, -1, 255, INT_MIN};
    for (size_t i = 0; i < COUNT(values); i++)
        for_each_format("", "diuoxX", values[i]);
    for_each_format("l", "dx", LONG_MIN);
    printf("%hhd %hhu %hd %hu %lld %zu %jd %td\n", 200, -1, 70000, -1, LLONG_MAX, -1L, -2L, -3L);
}

static void floats(void) {
    double values[] = {0, -0.0, 0.5, 1.5, 2.5, 0.1, 9.9999996, 1e-5,
                       123456.5, 1e21, INFINITY, -NAN};
    for (size_t i = 0; i < COUNT(values); i++) {
        for_each_format("", "aefgG", values[i]);
        for_each_format("L", "AEFg", (long double)values[i]);
    }
    printf("%f %a %a %.3a %.30g\n", DBL_MAX, DBL_MIN, DBL_TRUE_MIN, DBL_TRUE_MIN, DBL_TRUE_MIN);
    printf("%Le %La %Lg %La %.25Lf\n", LDBL_MAX, LDBL_MAX, LDBL_TRUE_MIN, LDBL_TRUE_MIN, 1.0L / 3);
    printf("%d %Lf %d %f %Lf\n", 1, 2.0L, 3, 4.0, 5.0L);
}

static void others(void) {
    for_each_format("", "s", "string");
    for_each_format("", "sp", NULL);
    for_each_format("", "p", (void *)0x1234);
    for_each_format("", "c", 'c');
    char unterminated[3] = {'a', 'b', 'c'};
    printf("%.3s %.*s|%*d|%-*d|%.*f|%%\n", unterminated, 2, "xyz", -4, 1, 3, 2, -1, 0.5);
    printf("%3$s %1$d %2$Lf %1$*4$d\n", 7, 1.5L, "third", 5);
    printf("%ls %lc\n", L"wide", L'w');
    int count;
    char small;
    printf("four%n and%hhn\n", &count, &small);
    errno = ENOENT;
    printf("%d %d %m\n", count, small);
}

static void destinations(void) {
    char buffer[8] = "unused", *allocated;
    printf("%d %s\n", snprintf(buffer, 0, "%d", 12345), buffer);
    printf("%d %s\n", snprintf(buffer, 4, "%d", 12345), buffer);
    printf("%d\n", snprintf(NULL, 0, "%1000d", 1));
    int length = asprintf(&allocated, "%s-%03d", "id", 7);
    printf("%d %s\n", length, allocated);
    free(allocated);
    printf("%d\n", fprintf(stderr, "to %s\n", "stderr"));
    fflush(stdout);
    dprintf(1, "to descriptor %d\n", 1);
}

int main(void) {
    integers();
    floats();
    others();
    destinations();
}
