// One race of each verdict. The logs beside this file name its lines, so run `record` after an edit.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct till { long sales; char clerk[24]; };

static struct till *till;
static long *voucher;
static volatile int is_open;
int price, is_used;

static void ring_up(struct till *own) { own->sales += 1; }

static void *morning(void *name) {
    price = 7;
    is_open = 1;
    is_used = 1;
    ring_up(till);
    strcpy(till->clerk, name);
    return (void *)*voucher;
}

static void *evening(void *unused) {
    while (!is_open)
        usleep(1000);
    usleep(100000);
    long due = price;
    is_used = 1;
    ring_up(till);
    free(voucher);
    return (void *)(due + strlen(till->clerk));
}

int main(int argc, char **argv) {
    pthread_t first, second;
    till = calloc(1, sizeof *till);
    voucher = calloc(1, sizeof *voucher);
    pthread_create(&second, NULL, evening, NULL);
    pthread_create(&first, NULL, morning, "early");
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    printf("%ld sales\n", till->sales);
}
