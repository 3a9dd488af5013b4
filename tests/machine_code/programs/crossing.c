// Calls in both directions, with every way in which the ABI passes something.
#include "crossing.h"

#include <pthread.h>
#include <stdio.h>

int program_counter = 20;

double from_program(int count, ...) {
    va_list list;
    va_start(list, count);
    double total = 0;
    while (count--) {
        total += va_arg(list, int);
        total *= va_arg(list, double);
    }
    va_end(list);
    return total;
}

static int print(const char *format, ...) {
    va_list list;
    va_start(list, format);
    int length = vprintf(format, list);
    va_end(list);
    return length;
}

static double called_back(int a, double b, struct large c) { return a * b + c.words[4]; }
static void risky(jmp_buf to) { escape(to, 2); }
static void *in_thread(void *unused) { return (void *)(long)(bump_local() + library_local); }

int main(void) {
    printf("%.2f\n", weigh(-1, 1.5f, -2, 2.25, 3, 4, 5, 6, 7, 8.5L, 9));
    printf("%.3Lf %ld\n", halve(5.75L), (long)(square(1l << 40) >> 64));
    struct mixed mixed = turn((struct mixed){1.5f, 2.5f, 3});
    struct large large = reverse(10, (struct large){{1, 2, 3, 4, 5}});
    printf("%.1f %.1f %ld %ld %ld\n", mixed.x, mixed.y, mixed.count, large.words[0], large.words[4]);
    printf("%.1f\n", sum("idiiiiiidddddddd", 1, .5, 2, 3, 4, 5, 6, 7, 1., 2., 3., 4., 5., 6., 7., 8.));
    say("%s %.1f %d\n", library_names[1], 1.5, library_counter);
    printf("%.1f\n", apply(called_back, print));
    printf("%.2f %.2f %d\n", choose(0)(3, 4), choose(1)(3, 4), choose(1) == choose(2));
    for (int number = 0; number < 8; number++)
        printf("%d ", classify(number));
    printf("%d %d %d %d\n", interpret("121220"), add_up(5), add_up(3000), chosen(4));
    printf("%d\n", in_large_frame(1, 2, 3, 4, 5, 6, 7));

    pthread_t thread;
    void *result;
    library_local = 50;
    printf("%d\n", bump_local());
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, &result);
    printf("%ld %d %d\n", (long)result, library_local, guard(risky));
    jmp_buf here;
    if (!setjmp(here))
        escape(here, 3);
    return 3;
}
