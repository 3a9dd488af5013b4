#include "crossing.h"

#include <alloca.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

int library_counter = 7;
const char *const library_names[] = {"first", "second"};
__thread int library_local = 40;
static __thread const char *own_local = "own";

__attribute__((constructor)) static void begin(void) { printf("constructed at %d\n", library_counter++); }
__attribute__((destructor)) static void end(void) { printf("destroyed at %d\n", program_counter); }

double weigh(char a, float b, short c, double d, long e, int f, int g, int h, int i, long double j, int k) {
    return a + 2 * b + 3 * c + ldexp(d, 2) + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k;
}

long double halve(long double number) { return number / 2 + (int)number; }
__int128 square(long number) { return (__int128)number * number; }
struct mixed turn(struct mixed given) { return (struct mixed){given.y, given.x, -given.count}; }

struct large reverse(int first, struct large given) {
    struct large result;
    for (int i = 0; i < 5; i++)
        result.words[i] = first + given.words[4 - i];
    return result;
}

double sum(const char *kinds, ...) {
    va_list list;
    va_start(list, kinds);
    double total = 0;
    for (; *kinds; kinds++)
        total = 2 * total + (*kinds == 'i' ? va_arg(list, int) : va_arg(list, double));
    va_end(list);
    return total;
}

void say(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
    printf("%d %.1f %d %d %d %d %d %Lf %s\n", 1, 2.5, 3, 4, 5, 6, 7, 8.5L, own_local);
    printf("%.1f\n", from_program(7, 1, 0.5, 2, 1.5, 3, 2.5, 4, 3.5, 5, 4.5, 6, 5.5, 7, 6.5));
}

double apply(double (*function)(int, double, struct large), int (*print)(const char *, ...)) {
    int (*volatile own)(const char *, ...) = printf;
    own("%s %.2f\n", "through a pointer", 0.25);
    print("%d %.2f\n", ++program_counter, 0.75);
    return 1 + function(2, 0.5, (struct large){{1, 2, 3, 4, 5}});
}

static float times(float a, int b) { return a * b; }
static float over(float a, int b) { return a / b; }
float (*choose(int which))(float, int) { return which ? times : over; }

int classify(int number) {
    switch (number) {
    case 0: return library_counter;
    case 1: return puts("one");
    case 2: return number * library_counter;
    case 3: return ++library_counter;
    case 5: return strlen(library_names[library_counter % 2]);
    case 6: return -library_counter;
    default: return 99;
    }
}

int interpret(const char *steps) {
    static void *const labels[] = {&&stop, &&add, &&twice};
    int value = 0;
    goto *labels[*steps++ - '0'];
add:
    value += 3;
    goto *labels[*steps++ - '0'];
twice:
    value *= 2;
    goto *labels[*steps++ - '0'];
stop:
    return value;
}

int add_up(int count) {
    int total = 0, *first = alloca(count * sizeof *first);
    _Alignas(64) volatile char aligned[3] = {1};
    for (int round = 0; round < 2; round++) {
        volatile int numbers[count];
        for (int i = 0; i < count; i++)
            first[i] = numbers[i] = i;
        for (int i = 0; i < count; i++)
            total += numbers[i] + first[i];
    }
    return total + aligned[0] + (long)aligned % 64;
}

int in_large_frame(int a, int b, int c, int d, int e, int f, int g) {
    volatile char bytes[40000];
    bytes[a] = b + c + d + e + f;
    return bytes[a] + g;
}

static int triple(int number) { return 3 * number; }
static int (*resolve(void))(int) { return triple; }
int chosen(int number) __attribute__((ifunc("resolve")));

int bump_local(void) { return ++library_local + *own_local++; }

void escape(jmp_buf to, int depth) {
    if (depth == 0)
        longjmp(to, 5);
    escape(to, depth - 1);
    puts("not reached");
}

int guard(void (*risky)(jmp_buf)) {
    jmp_buf here;
    volatile int progress = 1;
    if (setjmp(here))
        return progress;
    progress = 2;
    risky(here);
    return 0;
}
