// What crossing_library.c offers to crossing.c. Either may be machine code.
#include <setjmp.h>
#include <stdarg.h>

struct mixed {
    float x, y;
    long count;
};

struct large {
    long words[5];
};

extern int library_counter;
extern const char *const library_names[];
extern __thread int library_local;
extern int program_counter;

double weigh(char a, float b, short c, double d, long e, int f, int g, int h, int i, long double j, int k);
long double halve(long double number);
__int128 square(long number);
struct mixed turn(struct mixed given);
struct large reverse(int first, struct large given);
double sum(const char *kinds, ...);
void say(const char *format, ...);
double apply(double (*function)(int, double, struct large), int (*print)(const char *, ...));
float (*choose(int which))(float, int);
int classify(int number);
int interpret(const char *steps);
int add_up(int count);
int in_large_frame(int a, int b, int c, int d, int e, int f, int g);
int chosen(int number);
int bump_local(void);
void escape(jmp_buf to, int depth);
int guard(void (*risky)(jmp_buf));
double from_program(int count, ...);
