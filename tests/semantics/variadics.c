// Variadic arguments of each class, in registers and past the last of them.
#include <stdarg.h>
#include <stdio.h>

struct pair { long a, b; };
struct aligned { long a, b; } __attribute__((aligned(16)));
struct mixed { double x; int n; };
struct large { long a[3]; } __attribute__((aligned(32)));
typedef float floats __attribute__((vector_size(16)));

static void take(const char *kinds, ...) {
    va_list list;
    va_start(list, kinds);
    for (; *kinds; kinds++) {
        switch (*kinds) {
        case 'i': printf("%d ", va_arg(list, int)); break;
        case 'd': printf("%g ", va_arg(list, double)); break;
        case 'L': printf("%Lg ", va_arg(list, long double)); break;
        case 'w': printf("%ld ", (long)(va_arg(list, __int128) >> 64)); break;
        case 'p': printf("%ld ", va_arg(list, struct pair).b); break;
        case 'a': printf("%ld ", va_arg(list, struct aligned).b); break;
        case 'm': printf("%d ", va_arg(list, struct mixed).n); break;
        case 'l': printf("%ld ", va_arg(list, struct large).a[2]); break;
        case 'v': printf("%g ", va_arg(list, floats)[3]); break;
        }
    }
    va_end(list);
    puts("");
}

static struct large say(struct large unused, double scale, struct pair skipped, const char *format, ...) {
    va_list list, again;
    va_start(list, format);
    printf("%g ", scale * va_arg(list, double));
    va_copy(again, list);
    vprintf(format, list);
    printf("%d\n", va_arg(again, int));
    va_end(again);
    va_end(list);
    return unused;
}

// As wrappers of `open` do, it fetches an argument that may not have been passed.
static int with_optional(int flags, ...) {
    va_list list;
    va_start(list, flags);
    volatile int mode = va_arg(list, int);
    va_end(list);
    return flags ? mode : -1;
}

int main(void) {
    struct pair p = {1, 2};
    struct aligned a = {3, 4};
    struct mixed m = {5, 6};
    struct large l = {{7, 8, 9}};
    floats v = {10, 11, 12, 13};
    __int128 w = (__int128)14 << 64;
    take("iaiai", 1, a, 2, a, 3);
    take("iiiipia", 1, 2, 3, 4, p, 5, a);
    take("iwiwiw", 1, w, 2, w, 3, w);
    take("mdmvlLi", m, .5, m, v, l, 2.5L, 1);
    take("dddddddvdmvi", 1., 2., 3., 4., 5., 6., 7., v, 8., m, v, 9);
    say(l, 2, p, "%d %g %s %Lg %d %d %g %g %g %g %g %g %d\n", .25, 1, 2., "three", 4.L, 5, 6, 7., 8., 9., 10., 11., 12., 13);
    say(l, 2, p, "%3$g %1$d %2$Lg\n", .25, 1, 2.L, 3.);
    printf("%d %d\n", with_optional(0), with_optional(1, 0644));
    return 0;
}
