#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum colour { RED, GREEN = 5, BLUE = -2 };
typedef struct node {
    int key;
    struct node *next;
} node_t;
struct packet {
    unsigned kind : 3;
    int delta : 7;
    union {
        uint32_t word;
        uint16_t halves[2];
    };
    char name[8];
    double weight;
};

short grid[2][3] = {{1, 2, 3}, {4, 5, -6}};
int zeros[40] = {[39] = 7};
_Thread_local long own = 11;
node_t tail = {2, 0};

static int twice(int n) {
    static int calls;
    calls++;
    return 2 * n;
}

static long sum(int n) {
    if (n == 0)
        return 0; // bottom
    long below = sum(n - 1);
    return below + n;
}

int main(void) {
    enum colour colour = BLUE;
    bool is_set = true;
    char letter = 'a';
    unsigned long big = -1;
    float third = 0.25f;
    long double wide = 1.5;
    __int128 huge = (__int128)1 << 100;
    const char *text = "say \"hi\"\n";
    struct packet packet = {5, -3, {0x20001}, "ping", 2.5};
    node_t head = {1, &tail}, *list = &head;
    void *opaque = &head;
    int (*function)(int) = twice;
    int *block = malloc(3 * sizeof *block);
    int shadow = 1;
    for (int i = 0; i < 3; i++) {
        int shadow = function(i);
        block[i] = shadow + own + grid[0][i] + zeros[i]; // inner
    }
    long total = sum(3); // recursion
    total += twice(twice(shadow));
    free(block); // outer
    return total != 10; // freed
}
