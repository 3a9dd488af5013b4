// Inline assembly, in the spellings that real programs use.
#include <cpuid.h>
#include <stdint.h>
#include <stdio.h>
#include <x86intrin.h>

static volatile uint64_t seed = 0x8123456789abcdef;

static void barriers(void) {
    int tied = 3, either = 4, copy, in_memory = 5;
    double number = 1.5;
    struct { long a, b, c; } big = {6, 7, 8};
    __asm__ volatile("" ::: "memory");
    __asm__ volatile("# a comment" : "+r"(tied), "+g"(either), "+x"(number), "+m"(in_memory));
    __asm__ volatile("" : "=r"(copy) : "0"(tied));
    __asm__ volatile("" : "=g"(either) : "0"(seed));
    __asm__ volatile("" : : "r,m"(either), "r,m"(big) : "memory");
    __asm__ volatile("" : : "g"(&big), "m"(big), "i"(9) : "memory");
    __asm__ volatile("mfence; lfence; sfence\n\tpause\n\trep; nop\n\trep nop\n\tnop" ::: "memory");
    __asm__ volatile("lock; addl $0,0(%%rsp)\n\tlock orq $0, -8(%%rsp)" ::: "memory", "cc");
    __asm__ goto("" : "+r"(tied) : : : elsewhere);
    printf("%d %d %d %d %g %ld\n", tied, either, copy, in_memory, number, big.c);
    return;
elsewhere:
    puts("jumped");
}

static void bits(uint64_t value) {
    uint64_t wide = value, high, low, first, last = 99;
    uint32_t word = value, index = 77;
    uint16_t half = value;
    uint8_t byte = value, is_zero;
    __asm__("bswap %0" : "+r"(wide));
    __asm__("bswapl %0" : "=r"(word) : "0"(word));
    __asm__("rorw $8, %w0" : "+r"(half) : : "cc");
    __asm__("rolb %%cl, %0" : "+r"(byte) : "c"(11) : "cc");
    printf("%lx %x %x %x\n", wide, word, half, byte);
    __asm__("rolq %1, %0" : "+r"(wide) : "J"(13) : "cc");
    __asm__("rorl %b1, %0" : "+m"(word) : "c"(32) : "cc");
    __asm__("rolw $4, %w0" : "+r"(wide) : : "cc");
    __asm__("bsfq %1, %0" : "=r"(first) : "rm"(value << 9 | 1ul << 63) : "cc");
    __asm__("bsr %2, %0; setz %1" : "+r"(last), "=q"(is_zero) : "r"(value >> 3) : "cc");
    __asm__("bsrl %1, %0" : "+r"(index) : "m"(word) : "cc");
    __asm__("mulq %3" : "=a"(low), "=d"(high) : "%0"(value), "rm"(wide) : "cc");
    printf("%lx %x %lu %lu %d %u %lx %lx\n", wide, word, first, last, is_zero, index, high, low);
}

static void atomics(void) {
    int counter = 10, old = 5, was_zero;
    long cell = 1, seen;
    char flag = 0, taken = 1, swapped;
    __asm__ volatile("lock; xaddl %0, %1" : "+r"(old), "+m"(counter) : : "memory");
    __asm__ volatile("lock incl %0\n\tlock addl %1, %0" : "+m"(counter) : "ir"(-15));
    __asm__ volatile("lock decl %0" : "+m"(counter), "=@ccz"(was_zero));
    __asm__ volatile("xchgb %0, %1" : "+q"(taken), "+m"(flag) : : "memory");
    printf("%d %d %d %d %d\n", counter, old, was_zero, flag, taken);
    for (long expected = 0; expected < 2; expected++) {
        __asm__ volatile("lock\n\tcmpxchgq %3, (%2)\n\tsete %1"
                         : "=a"(seen), "=q"(swapped) : "r"(&cell), "r"(0xf0L), "0"(expected) : "memory", "cc");
        printf("%ld %ld %d\n", cell, seen, swapped);
    }
    __asm__ volatile("lock orq $0x0f, %0; lock andq $-4, %0; lock subq $253, %0; sets %1" : "+m"(cell), "=q"(flag));
    printf("%ld %d\n", cell, flag);
}

// Only what every x86-64 agrees on is printed.
static void processor(void) {
    unsigned a, b, c, d, low, high;
    printf("%d ", __get_cpuid(1, &a, &b, &c, &d));
    printf("%d ", !!(d & bit_SSE2));
    __asm__("pushq %%rbx; cpuid; movl %%ebx, %1; popq %%rbx" : "=a"(a), "=S"(b), "=c"(c), "=d"(d) : "a"(0x80000001));
    printf("%d ", !!(d & bit_LM));
    __builtin_cpu_init();
    printf("%d\n", !!__builtin_cpu_supports("sse2"));

    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    uint64_t first = (uint64_t)high << 32 | low, second = __rdtscp(&a), third = __rdtsc();
    unsigned short control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    __asm__ volatile("fldcw %0" : : "m"(control));
    _mm_setcsr(_mm_getcsr());
    printf("%d %d %x %x\n", first < second, second < third, control, _mm_getcsr() & 0xffc0);
}

static int doubled(int value) { return 2 * value; }
static int (*choose(void))(int) { return doubled; }
int chosen(int) __attribute__((ifunc("choose")));

__attribute__((noinline)) static void frames(void *callers) {
    void *own = __builtin_frame_address(0);
    for (int round = 0; round < 2; round++)
        printf("%d ", own == __builtin_frame_address(0));
    printf("%d %d\n", own != callers, __builtin_return_address(0) != 0);
}

int main(void) {
    barriers();
    bits(seed);
    bits(seed & 2);
    atomics();
    processor();
    frames(__builtin_frame_address(0));
    printf("%d\n", chosen(21));
    return 0;
}
