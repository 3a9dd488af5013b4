#include <stdio.h>

volatile int input = 3, seen;

static inline int scale(int value, int by) {
    int product = value * by;
    seen = product; // inlined
    return product;
}

int main(void) {
    int sum = 0, parsed = 0;
    sscanf("42", "%d", &parsed);
    for (int i = 0; i < input; i++) {
        sum += scale(input, i); // call
        seen = sum; // after
    }
    return sum + parsed != 51;
}
