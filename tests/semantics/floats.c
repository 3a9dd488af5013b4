// Arithmetic, comparisons, classes and conversions in every floating-point format.
#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

static volatile double samples[] = {0.0, -0.0, 1.0, -2.5, 0.1, 3e9, 1e-40, 1e-310, DBL_MAX, INFINITY, -INFINITY, NAN};
#define COUNT (sizeof samples / sizeof *samples)

// The sign of a NaN is not specified.
static void show(long double value) {
    isnan(value) ? printf(" nan") : printf(" %La", value);
}

#define FORMAT(name, type)                                                                          \
    static void name(type a, type b) {                                                              \
        show(a + b), show(a - b), show(a * b), show(a / b), show(-a), show(a * b + a);              \
        show((float)a), show((double)a);                                                            \
        printf(" %d%d%d%d%d", a < b, a <= b, a == b, a != b, __builtin_isunordered(a, b));          \
        printf(" %d%d%d%d", !!isnan(a), !!isinf(a), !!isfinite(a), !!isnormal(a));                  \
        printf(" %d%d", fpclassify(a), __builtin_isfpclass(a, 0x90));                               \
        if (a > -1e18 && a < 1e18)                                                                  \
            printf(" %ld %lu %ld", (int64_t)a, (uint64_t)(a < 0 ? -a : a), (long)(__int128)a);      \
        puts("");                                                                                   \
    }
FORMAT(single, float)
FORMAT(twice, double)
FORMAT(extended, long double)
FORMAT(quad, __float128)

int main(void) {
    for (unsigned i = 0; i < COUNT; i++) {
        for (unsigned j = 0; j < COUNT; j++) {
            single(samples[i], samples[j]);
            twice(samples[i], samples[j]);
            extended(samples[i], samples[j]);
            quad(samples[i], samples[j]);
        }
        int exponent = 0;
        double x = samples[i], whole;
        show(fabs(x)), show(copysign(3, x == x ? x : 1)), show(floor(x)), show(sqrt(x)), show(fmax(x, 0.5));
        show(modf(x, &whole)), show(whole), show(fabsl(x)), show((_Float16)x);
        if (isfinite(x))
            show(frexp(x, &exponent)), show(exponent);
    }

    volatile uint64_t large = UINT64_MAX;
    show((float)large), show((double)large), show((long double)large), show((float)(int64_t)large);
    show((double)((unsigned __int128)large * large));

    volatile double complex z = 1.5 - 2 * I;
    volatile float complex w = 0.5f + 4 * I;
    show(creal(z * z)), show(cimag(z / (z + 1))), show(crealf(w * w)), show(cimagf(w / 2));
    puts("");
    return 0;
}
