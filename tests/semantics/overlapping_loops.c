// Two loops that overlap, as unoptimised Rust has many: the second begins inside the first, and
// ends after it with a sum that the first never touches.
#include <stdio.h>

__attribute__((optnone, noinline)) static long sum(void) {
    long total = 0, turns = 0, rounds = 0, starts = 0;
first:
    starts++;
second:
    if (rounds > 0 && ++turns % 3000)
        goto second;
    if (++rounds % 3)
        goto first;
    total += rounds * starts;
    if (rounds < 60)
        goto second;
    return total;
}

int main(void) {
    printf("%ld\n", sum());
}
