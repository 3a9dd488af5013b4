// Model-labelled. The tariff year changes while a price is looked up. The two years differ only in zone 11, which the input selects as a table index.
// args: 03
// expect: year output-differs
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define ZONES 16

static const int tariffs[2][ZONES] = {
    {10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40},
    {10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 33, 34, 36, 38, 40},
};
static int year;

static void *roll_over(void *arg) {
    year = 1; // race:year
    return NULL;
}

int main(int argc, char **argv) {
    unsigned zone = argc > 1 ? (unsigned)atoi(argv[1]) % ZONES : 0;
    pthread_t t;
    pthread_create(&t, NULL, roll_over, NULL);
    int price = tariffs[year][zone]; // race:year
    pthread_join(t, NULL);
    printf("price %d\n", price);
    return 0;
}
