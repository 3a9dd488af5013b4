// Vector types, and loops that the optimiser turns into them.
#include <stdint.h>
#include <stdio.h>

typedef int32_t i32x4 __attribute__((vector_size(16)));
typedef uint8_t u8x16 __attribute__((vector_size(16)));
typedef int16_t i16x2 __attribute__((vector_size(4)));
typedef double f64x2 __attribute__((vector_size(16)));
typedef float f32x4 __attribute__((vector_size(16)));

static volatile int seed = 7;
static i32x4 table[2] = {{1, -2, 3, -4}, {50, 60, 70, 80}};

static void show(i32x4 v) {
    printf("%d %d %d %d\n", v[0], v[1], v[2], v[3]);
}

__attribute__((noinline)) static long reductions(const int *values, const uint8_t *bytes, int count) {
    long sum = 0;
    int largest = values[0], parity = 0, matches = 0, any = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    for (int i = 0; i < count; i++)
        largest = values[i] > largest ? values[i] : largest;
    for (int i = 0; i < count; i++)
        parity ^= values[i];
    for (int i = 0; i < count; i++)
        matches += bytes[i] > 100;
    for (int i = 0; i < count; i++)
        any |= bytes[i] == 42;
    return sum + 3L * largest + 5L * parity + 7L * matches + any;
}

int main(void) {
    i32x4 a = table[0] * seed, b = table[1] + seed;
    show(a + b), show(b / a), show(a >> 1), show(a < b - 90), show(~a & b);
    show(__builtin_shufflevector(a, b, 7, 0, 5, 2));
    a[seed & 3] = b[(seed >> 1) & 3];
    show(a);

    u8x16 bytes = (u8x16)a + (uint8_t)200;
    show((i32x4)bytes);
    i16x2 halves = (i16x2)a[1];
    printf("%d %d\n", halves[0], halves[1]);

    f32x4 floats = __builtin_convertvector(b, f32x4) / 8;
    f64x2 doubles = {floats[0], floats[3]};
    doubles = __builtin_elementwise_sqrt(doubles * doubles + 1);
    printf("%a %a\n", doubles[0], doubles[1]);
    show(__builtin_convertvector(-floats, i32x4));
    printf("%d %d\n", __builtin_reduce_add(b), __builtin_reduce_min(a));

    int values[100];
    uint8_t narrow[100];
    for (int i = 0; i < 100; i++)
        narrow[i] = values[i] = (i * seed * 31) % 1000 - 400;
    printf("%ld\n", reductions(values, narrow, 93 + seed));
    return 0;
}
