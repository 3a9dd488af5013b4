#include <stdio.h>

volatile int input = 3, seen;

static inline int scale(int value, int by) {
    int product = value * by;
    seen = product; // inlined
    return product;
}

static inline void parse(void) {
    int text = 1;
    sscanf("2", "%d", &text);
    seen = text; // stale
}

int main(void) {
    int sum = 0, parsed = 0;
    sscanf("42", "%d", &parsed);
    for (int i = 0; i < input; i++) {
        sum += scale(input, i); // call
        seen = sum; // after
    }
    parse();
    return sum + parsed != 51;
}
