// Assembly that only the translator can read.
#include <emmintrin.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

long twice(long), from_file(long), by_table(long), (*nameless(void))(void);
void greet(int (*print)(const char *, ...));
__asm__(".text; .globl twice; twice: lea (%rdi,%rdi), %rax; ret");

__attribute__((naked)) static long third(long a, long b, long c) { __asm__("mov %rdx, %rax; ret"); }

struct wide { unsigned long low, high; };

int main(void) {
    long sum = 0, count = 5, id;
    __asm__("1: add %1, %0; dec %1; jnz 1b" : "+r"(sum), "+r"(count) : : "cc");
    struct wide wide = {-1ul, 1};
    __asm__("addq %2, %0; adcq $0, %1" : "+m"(wide.low), "+m"(wide.high) : "i"(3) : "cc");
    char copy[6], *to = copy, overflows;
    const char *from = "bytes";
    count = sizeof copy;
    __asm__("rep movsb" : "+D"(to), "+S"(from), "+c"(count), "=m"(copy) : : "memory");
    int product = 1 << 30;
    __asm__("imul %2, %0" : "+r"(product), "=@cco"(overflows) : "r"(sum > 0 ? 4 : 1));
    __m128i lanes = _mm_set_epi32(4, 3, 2, 1);
    double root = 49;
    __asm__("pshufd $0x1b, %0, %0; sqrtsd %1, %1" : "+x"(lanes), "+x"(root));
    __asm__ volatile("syscall" : "=a"(id) : "a"(SYS_getpid) : "rcx", "r11");
    printf("%ld %lu %lu %s %d %d %g %d\n", sum, wide.low, wide.high, copy, overflows,
           _mm_cvtsi128_si32(lanes), root, id == getpid());
    printf("%ld %ld %ld\n", twice(21), third(1, 2, 3), from_file(4));
    printf("%ld %ld %ld\n", by_table(0), by_table(1), nameless()());
    greet(printf);
    for (long turn = 0; turn < 2; turn++) {
        __asm__ goto("test %0, %0; jz %l1" : : "r"(turn) : "cc" : skipped);
        printf("not ");
    skipped:
        puts("skipped");
    }
}
