// Aggregates, variadic functions, control flow, and things that run outside `main`.
#include <alloca.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct pair { long key; double weight; };
struct floats { float x, y, z; };
struct large { char name[40]; long double value; };
struct flags { int low : 3; unsigned middle : 17; long high : 40; };
struct __attribute__((packed)) packed { char tag; long value; };

static volatile int three = 3;
static struct flags flags = {-2, 70000, -5};
static struct packed packed[2] = {{'a', 1L << 40}, {'b', -1}};
static const char *const names[] = {"zero", "one", "two" + 1};
static int (*const print)(const char *, ...) = printf;
extern int absent(void) __attribute__((weak));

__attribute__((constructor(200))) static void second(void) { puts("second"); }
__attribute__((constructor(101))) static void first(void) { puts("first"); }
__attribute__((destructor)) static void last(void) { puts("last"); }

__attribute__((noinline)) static struct pair swap(struct pair p) { return (struct pair){p.weight, p.key}; }
__attribute__((noinline)) static struct floats turn(struct floats f) { return (struct floats){f.y, f.z, f.x}; }
__attribute__((noinline)) static struct large relabel(struct large l) {
    l.name[0] = 'X';
    l.value *= 2;
    return l;
}

static void show_all(const char *kinds, va_list list) {
    for (; *kinds; kinds++) {
        switch (*kinds) {
        case 'i': printf("%d ", va_arg(list, int)); break;
        case 'd': printf("%g ", va_arg(list, double)); break;
        case 'L': printf("%Lg ", va_arg(list, long double)); break;
        case 'w': printf("%ld ", (long)(va_arg(list, __int128) >> 64)); break;
        case 'p': printf("%g ", va_arg(list, struct pair).weight); break;
        case 'f': printf("%g ", va_arg(list, struct floats).z); break;
        case 'l': printf("%Lg ", va_arg(list, struct large).value); break;
        }
    }
    puts("");
}

static void show_twice(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    show_all(kinds, list);
    show_all(kinds, copy);
    va_end(copy);
    va_end(list);
}

static int threaded_code(const char *program) {
    static void *const labels[] = {&&add, &&twice, &&done};
    int value = 0;
    goto *labels[*program++ - '0'];
add:
    value++;
    goto *labels[*program++ - '0'];
twice:
    value *= 2;
    goto *labels[*program++ - '0'];
done:
    return value;
}

static const char *spell(int digit) {
    switch (digit) {
    case 0: return "nought";
    case 1: return "one";
    case 2: return "two";
    case 3: return "three";
    default: return "many";
    }
}

// The loop's variables change places, which makes a cycle of phis.
static long rotate(int rounds) {
    long a = 1, b = 20, c = 300;
    for (int i = 0; i < rounds; i++) {
        long old = a;
        a = b, b = c, c = old;
    }
    return a * 2 + b * 3 + c * 5;
}

static long variable_arrays(int rounds) {
    long total = 0;
    for (int i = 1; i <= rounds; i++) {
        char row[i * 1000];
        memset(row, i, sizeof row);
        total += row[i];
    }
    return total + *(char *)memset(alloca(rounds), 9, rounds);
}

int main(void) {
    struct pair pair = swap((struct pair){three, 8.5});
    struct floats floats = turn((struct floats){1, 2, three});
    struct large large = {"large", 1.25L}, copy = relabel(large);
    print("%ld %g %g %s %s\n", pair.key, pair.weight, floats.y, large.name, copy.name);
    show_twice("idLwpfliidddddddL", 1, 2.5, 3.5L, (__int128)4 << 64, pair, floats, copy, 6, 7, 1., 2., 3., 4., 5., 6., 7., 8.L);

    flags.middle += three;
    printf("%d %u %ld %ld %s\n", flags.low, flags.middle, (long)flags.high, packed[three - 3].value, names[three - 1]);
    printf("%d %s %ld %ld %d\n", threaded_code("0101002"), spell(three), rotate(three * 7 + 1), variable_arrays(three * 100), !absent);

    int cells[4] = {0}, i = 0;
    cells[i++] = three;
    __asm__ volatile("" : "+r"(i) : : "memory");
    int before = i, after = (i = i + three, i);
    printf("%d %d %d\n", cells[0], before, after);
    return three;
}
