// Integers of odd widths, and the intrinsics that compilers make of idioms.
#include <limits.h>
#include <stdint.h>
#include <stdio.h>

static volatile uint64_t samples[] = {0, 1, 2, 63, 64, 0x80, 0x7fffffff, 0x80000000, 0xdeadbeefcafef00d,
                                      0x8000000000000000, UINT64_MAX};
#define COUNT (sizeof samples / sizeof *samples)

static uint64_t digest;

static void mix(uint64_t value) {
    digest = (digest ^ value) * 0x100000001b3 + (digest >> 29);
}

static void report(const char *name) {
    printf("%s %016lx\n", name, digest);
    digest = 0;
}

#define WIDTH(bits)                                                                                 \
    static void width_##bits(uint64_t x, uint64_t y) {                                              \
        typedef unsigned _BitInt(bits) U;                                                           \
        typedef _BitInt(bits) S;                                                                    \
        U a = (U)x * (U)x * (U)(y | 1), b = (U)(int64_t)y;                                          \
        unsigned count = y % bits;                                                                  \
        U results[] = {a + b, a - b, a * b, a / (b | 1), a % (b | 1), a & b, a ^ ~b, a << count,    \
                       a >> count, (U)((S)a >> count), (U)((S)(a >> 1) / (S)(b | 1)),               \
                       (U)((S)(a >> 1) % (S)(b | 1)), a < b, (S)a < (S)b, (S)a >= (S)b};            \
        for (unsigned i = 0; i < sizeof results / sizeof *results; i++) {                           \
            mix((uint64_t)results[i]);                                                              \
            mix((uint64_t)(int64_t)((S)results[i] >> (bits / 2)));                                  \
        }                                                                                           \
    }
WIDTH(3) WIDTH(24) WIDTH(37) WIDTH(64) WIDTH(65) WIDTH(128) WIDTH(200)

#define CHECKED(type)                                                                               \
    do {                                                                                            \
        type a = (type)x, b = (type)y, result;                                                      \
        mix(__builtin_add_overflow(a, b, &result)), mix(result);                                    \
        mix(__builtin_sub_overflow(a, b, &result)), mix(result);                                    \
        mix(__builtin_mul_overflow(a, b, &result)), mix(result);                                    \
        mix(__builtin_elementwise_add_sat(a, b)), mix(__builtin_elementwise_sub_sat(a, b));         \
        mix(a < b ? a : b), mix(a > b ? a : b), mix((a > b) - (a < b));                             \
    } while (0)

static void builtins(uint64_t x, uint64_t y) {
    CHECKED(int8_t);
    CHECKED(uint16_t);
    CHECKED(int32_t);
    CHECKED(uint32_t);
    CHECKED(int64_t);
    CHECKED(uint64_t);
    mix(__builtin_popcountll(x)), mix(__builtin_clzll(x | 1)), mix(__builtin_ctz((uint32_t)x | 1u << 31));
    mix(__builtin_bswap16(x)), mix(__builtin_bswap32(x)), mix(__builtin_bswap64(x));
    mix(__builtin_bitreverse8(x)), mix(__builtin_bitreverse64(x));
    mix(__builtin_rotateleft32(x, y)), mix(__builtin_rotateright64(x, y)), mix(__builtin_rotateleft8(x, y));
    mix(__builtin_abs((int)x | 1));
}

static void wide_switch(uint64_t x, uint64_t y) {
    switch ((unsigned __int128)x << 64 | y) {
    case 1: mix(11); break;
    case (unsigned __int128)1 << 64: mix(22); break;
    case (unsigned __int128)2 << 64 | 63: mix(33); break;
    default: mix(44);
    }
}

#define FOR_ALL_PAIRS(function)                                                                     \
    for (unsigned i = 0; i < COUNT; i++)                                                            \
        for (unsigned j = 0; j < COUNT; j++)                                                        \
            function(samples[i], samples[j]);                                                       \
    report(#function)

int main(void) {
    FOR_ALL_PAIRS(width_3);
    FOR_ALL_PAIRS(width_24);
    FOR_ALL_PAIRS(width_37);
    FOR_ALL_PAIRS(width_64);
    FOR_ALL_PAIRS(width_65);
    FOR_ALL_PAIRS(width_128);
    FOR_ALL_PAIRS(width_200);
    FOR_ALL_PAIRS(builtins);
    FOR_ALL_PAIRS(wide_switch);
    return 0;
}
