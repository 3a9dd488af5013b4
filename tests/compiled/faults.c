// A loop that has long been compiled goes wrong in its last round, in the way that the argument chooses.
#include <stdlib.h>

static const int constant[4] = {1};

int main(int argc, char **argv) {
    int *block = calloc(257, sizeof *block), *freed = calloc(4, sizeof *freed);
    int *wrong[] = {block + 257, (int *)((char *)block - 2), freed, (int *)constant, block, (int *)0x7f0000001000};
    int chosen = atoi(argv[1]), sum = 0;
    for (int left = 1000000; left >= 0; left--) {
        volatile int *cell = left == 0 ? wrong[chosen] : left > 10 && left % 2 ? freed : block + left % 257;
        if (left == 5) free(freed);
        sum += *cell + 1000 / (left + (chosen != 4));
        *cell = left & 1;
    }
    return sum == 1;
}
