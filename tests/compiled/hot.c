// Hot loops with all that compiled code must leave, or take care over: calls to inline, fresh and
// partly written memory, pages that come and go, accesses across pages, and races.
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct padded { char tag; long value; };
struct __attribute__((packed)) unaligned { char tag; long value; };
struct pair { long first, second; };

static _Thread_local unsigned state = 1;
static volatile int progress;
static int table[300];
static struct unaligned packed[2][300];

__attribute__((noinline)) static unsigned next(void) {
    return state = state * 1103515245 + 12345;
}

__attribute__((noinline)) static struct pair divide(long a, long b) {
    return (struct pair){a / (b | 1), a % (b | 1)};
}

__attribute__((noinline)) static long sum_of(const int *values, int count) {
    long sum = 0;
    for (int i = 0; i < count; i++) sum += values[i] + (next() >> 30);
    return sum;
}

static long recurse(int depth) {
    return depth < 2 ? depth : recurse(depth - 1) + recurse(depth - 2);
}

static uint64_t mix(uint64_t hash, unsigned choice) {
    switch (choice % 12) {
    case 0: return hash + (uint64_t)((unsigned __int128)hash * 0x9e3779b97f4a7c15 >> (choice >> 25));
    case 1: return hash + (int8_t)hash / (int8_t)(choice >> 8 | 2) + (uint16_t)hash % 7;
    case 2: return hash + __builtin_clzl(hash | 1) + __builtin_ctz(choice | 64) + __builtin_popcountl(hash);
    case 3: return hash + (long)((double)(int)choice / 3.5) + (unsigned)((float)choice / 4);
    case 4: return hash + (fmod(choice, choice & 0x100) > 5.0) + isnan(0.0 / (choice & 0x200));
    case 5: return hash ^ __builtin_bswap64(hash) >> (choice >> 26);
    case 6: return hash + divide(hash >> 1, (int)choice >> 28).second;
    case 7: return hash + ((int16_t)hash >> (choice >> 29)) + ((int)hash < (int)choice);
    default: return hash * 31 + choice;
    }
}

// The count is never read, and is the first thing in its loop.
static void count_in_vain(int rounds) {
    for (unsigned long count = 0;;) {
        count++;
        if (rounds % 2) state ^= 1;
        if (--rounds == 0) break;
    }
}

static void *work(void *number) {
    uint64_t hash = state = (uintptr_t)number + 1;
    struct unaligned *own = packed[(uintptr_t)number];
    int *mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < 24; round++) {
        progress = round;
        int *values = malloc(700 * sizeof *values);
        struct padded *padded = malloc(100 * sizeof *padded);
        for (int i = 0; i < 650; i++) values[i] = i * round;
        for (int i = 0; i < 100; i++) padded[i].tag = padded[i].value = next() >> 8;
        for (int i = 0; i < 300; i++) own[i].value += padded[i % 100].value + padded[i % 100].tag;
        for (int i = 0; i < 1024; i++) mapped[i] += own[i % 300].value & 0xff;
        mprotect(mapped, 4096, PROT_NONE);
        mprotect(mapped, 4096, PROT_READ | PROT_WRITE);
        for (int i = 0; i < 400; i++) hash = mix(hash, next());
        for (int i = 0; i < 40; i++) {
            int local[8];
            memcpy(local, values + i, sizeof local);
            hash += sum_of(local, 8) + sum_of(mapped + i, 20);
        }
        hash += sum_of(values, 650) + recurse(10);
        for (int i = 0; i < 6; i++) sum_of(table, 300 - round);
        table[290 - round] = round;
        count_in_vain(1500);
        free(values);
        free(padded);
    }
    return (void *)hash;
}

int main(void) {
    pthread_t threads[2];
    for (long i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < 2; i++) {
        void *hash;
        pthread_join(threads[i], &hash);
        printf("%p\n", hash);
    }
}
