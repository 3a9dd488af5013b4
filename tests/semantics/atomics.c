// Every atomic operation, and thread-locals.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static _Thread_local long own[3] = {1, 2, 3};
static atomic_long total;

static void *worker(void *amount) {
    for (int i = 0; i < 100; i++)
        own[i % 3] += (long)amount;
    long seen = total;
    while (!atomic_compare_exchange_weak(&total, &seen, seen + own[0] + own[2])) {}
    return NULL;
}

#define SHOW(expression) printf("%s = %ld\n", #expression, (long)(expression))

int main(void) {
    static signed char small = -3;
    static unsigned medium = 0xf0f0;
    static float real = 1.5f;
    SHOW(__atomic_fetch_add(&small, 127, __ATOMIC_RELAXED));
    SHOW(__atomic_sub_fetch(&small, -10, __ATOMIC_ACQ_REL));
    SHOW(__atomic_fetch_max(&small, 5, __ATOMIC_SEQ_CST));
    SHOW(__atomic_fetch_min(&small, -7, __ATOMIC_SEQ_CST));
    SHOW(__atomic_exchange_n(&small, 1, __ATOMIC_ACQUIRE));
    SHOW(__atomic_fetch_nand(&medium, 0xff, __ATOMIC_RELEASE));
    SHOW(__atomic_fetch_min(&medium, 0x7000u, __ATOMIC_SEQ_CST));
    SHOW(__atomic_fetch_or(&medium, 3, __ATOMIC_SEQ_CST));
    SHOW(__atomic_xor_fetch(&medium, 0x1001, __ATOMIC_SEQ_CST));
    SHOW(__sync_val_compare_and_swap(&medium, 1, 2));
    SHOW(__sync_bool_compare_and_swap(&medium, 0x6002, 2));
    SHOW(__atomic_add_fetch(&real, 2.5f, __ATOMIC_SEQ_CST));

    static _Atomic struct triple { long a, b, c; } triple;
    struct triple expected = {0}, wanted = {1, 2, 3};
    triple = wanted;
    SHOW(atomic_compare_exchange_strong(&triple, &expected, (struct triple){0}));
    SHOW(atomic_compare_exchange_strong(&triple, &expected, ((struct triple){4, 5, expected.c})));
    SHOW(atomic_exchange(&triple, wanted).c + atomic_load(&triple).b);
    static _Atomic __int128 wide = 5;
    wide *= 1L << 62;
    SHOW(atomic_fetch_add(&wide, 1) >> 60);

    atomic_thread_fence(memory_order_seq_cst);
    atomic_signal_fence(memory_order_seq_cst);

    pthread_t threads[3];
    for (long i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, worker, (void *)(i + 1));
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    SHOW(total);
    SHOW(own[0]);
    return 0;
}
