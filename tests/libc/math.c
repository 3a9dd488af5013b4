// <math.h> and complex arithmetic. Inexact functions are compared to fewer digits than they have.
#define _GNU_SOURCE
#include <complex.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

#define COUNT(array) (sizeof array / sizeof *array)

// Not constant, so that the compiler leaves the calls in.
double values[] = {0, 0.3, -0.5, 1, 2.5, -3.5, 47.11};
double infinity = INFINITY;
int three = 3;

static void show(double value, int digits) {
    isnan(value) ? printf("nan ") : printf("%.*g ", digits, value);
}

static void inexact(double x) {
    double (*doubles[])(double) = {sin,  cos,  tan,   asin, acos,  atan, sinh, cosh,  tanh, exp,
                                   exp2, expm1, log,  log2, log10, log1p, cbrt, erf,  tgamma};
    float (*floats[])(float) = {sinf, cosf, tanf, atanf, expf, logf, log2f, tanhf};
    for (size_t i = 0; i < COUNT(doubles); i++)
        show(doubles[i](x), 11);
    for (size_t i = 0; i < COUNT(floats); i++)
        show(floats[i](x), 4);
    show(pow(x, 1.5), 11);
    show(atan2(x, 2), 11);
    show(hypot(x, 2), 11);
    show(powf(2, x), 4);
    putchar('\n');
}

static void exact(double x) {
    printf("%a %a %a %a %a %a", floor(x), ceil(x), trunc(x), round(x), rint(x), nearbyint(x));
    printf(" %ld %ld %lld", lround(x), lrint(x), llroundf(x));
    printf(" %a %a %a %a", sqrt(fabs(x)), sqrtf(fabsf((float)x)), fmod(x, 0.7), remainder(x, 2));
    printf(" %a %a %a %a", fma(x, x, -1), fmin(x, 1), copysign(2, x), nextafter(x, 9));
    int exponent;
    double whole, fraction = frexp(x, &exponent), rest = modf(x, &whole);
    printf(" %a %d %a %a %a", fraction, exponent, whole, rest, ldexp(x, three));
    printf(" %a\n", __builtin_powi(x, -three));
}

static void extended(long double x) {
    printf("%La %La %La %La %La", floorl(x), ceill(x), truncl(x), roundl(x), rintl(x));
    printf(" %La %La %La %ld", sqrtl(fabsl(x)), fmodl(x, 0.7L), fmal(x, x, -1), lroundl(x));
    int exponent;
    long double whole, fraction = frexpl(x, &exponent), rest = modfl(x, &whole);
    printf(" %La %d %La %La %La", fraction, exponent, whole, rest, ldexpl(x, three));
    printf(" %La\n", __builtin_powil(x, three));
}

static void complex_numbers(double complex x, double complex y) {
    double complex results[] = {x * y, x / y, y / x, (float complex)x / (float complex)y};
    for (size_t i = 0; i < COUNT(results); i++) {
        show(creal(results[i]), 6);
        show(cimag(results[i]), 6);
    }
    putchar('\n');
}

static void errors(void) {
    double (*volatile logarithm)(double) = log;
    for (double x = -1; x <= 1; x++) {
        errno = 0;
        logarithm(x);
        printf("%d\n", errno);
    }
}

int main(void) {
    for (size_t i = 0; i < COUNT(values); i++) {
        inexact(values[i]);
        exact(values[i]);
        extended(values[i] / 1.1L);
        complex_numbers(__builtin_complex(values[i], values[i] * 2), __builtin_complex(3., -1.));
    }
    complex_numbers(__builtin_complex(infinity, infinity), __builtin_complex(values[0], 1.));
    errors();
}
