// Runs each case of cases.s on random states, and prints a digest of the states that it leaves.
// With the number of a case as a second argument, it prints those states in full.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STATES = 48 };
enum operands { ANY, SINGLES, DOUBLES, EXTENDED, UNSIGNED_DIVISION, SIGNED_DIVISION, SMALL, STRINGS, KINDS };
enum { RAX, RCX, RDX, RBX, RSI, RDI, R8, GENERAL };

struct state {
    uint64_t general[GENERAL], flags, vectors[6];
    long double x87[4];
    // Operands are in the middle.
    uint64_t memory[12];
};

extern struct {
    void (*run)(struct state *);
    uint32_t operands, flags;
} cases[];

static uint64_t seed;

static uint64_t next(void) {
    seed += 0x9e3779b97f4a7c15;
    uint64_t mixed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
    return mixed ^ mixed >> 27;
}

// Often at the edge of some width, where carries and overflows are.
static uint64_t integer(void) {
    uint64_t edge = (uint64_t)1 << (next() % 8 * 8 + 7);
    uint64_t choices[] = {0, -1, edge, edge - 1, -edge, 2 * edge, next() % 70, next(), next(), next()};
    return choices[next() % 10];
}

// There is one NaN, since processors differ in which of two they pass on.
static long double real(void) {
    long double whole = (int64_t)integer(), fraction = (int)(next() % 41 - 20) / 4.0L;
    long double choices[] = {0, -0.0L, INFINITY, -INFINITY, -NAN, 1e-40L, 1e-310L, whole, whole / 3, fraction, fraction, 1 / whole};
    return choices[next() % 12];
}

static uint64_t word(enum operands kind) {
    union {
        float singles[2];
        double real;
        uint64_t word;
    } own = {.word = integer()};
    if (kind == SINGLES)
        own.singles[0] = real(), own.singles[1] = real();
    if (kind == DOUBLES)
        own.real = real();
    // Every byte is so far from zero that no quotient overflows.
    if (kind == UNSIGNED_DIVISION || kind == SIGNED_DIVISION)
        own.word = (own.word & 0xbfbfbfbfbfbfbfbf) | (~own.word & 0x8080808080808080) >> 1;
    return own.word;
}

static void fill(struct state *state, enum operands kind) {
    // Some states have few different words, so that operands are equal.
    uint64_t few[] = {word(kind), word(kind)}, has_few = next() % 3 == 0;
    uint64_t *parts[] = {state->general, state->vectors, state->memory};
    for (int part = 0; part < 3; part++)
        for (int i = 0; i < (int[]){GENERAL, 6, 12}[part]; i++)
            parts[part][i] = has_few ? few[next() % 4 == 0] : word(kind);
    state->flags = next() & 0x8d5;
    for (int i = 0; i < 3; i++)
        state->x87[i] = real();
    if (kind == EXTENDED)
        *(long double *)&state->memory[6] = real();
    if (kind == UNSIGNED_DIVISION || kind == SIGNED_DIVISION) {
        int is_negative = kind == SIGNED_DIVISION && next() % 2;
        state->general[RDX] = (next() & 0x0f0f0f0f0f0f0f0f) ^ -(uint64_t)is_negative;
        state->general[RAX] = (next() & ~0xf000ul) ^ -(uint64_t)is_negative;
    }
    for (int i = 0; i < GENERAL && kind == SMALL; i++)
        state->general[i] = (int8_t)state->general[i];
    if (kind == STRINGS)
        state->general[RCX] %= 5, state->general[RSI] %= 48, state->general[RDI] %= 48;
}

int main(int count, char **arguments) {
    static struct state states[KINDS][STATES], state;
    seed = atol(arguments[1]);
    for (int kind = 0; kind < KINDS; kind++)
        for (int i = 0; i < STATES; i++)
            fill(&states[kind][i], kind);
    for (int number = 0; cases[number].run; number++) {
        uint64_t digest = 0, words[sizeof state / 8];
        uint64_t base = cases[number].operands == STRINGS ? (uint64_t)state.memory : 0;
        int is_shown = count > 2 && atoi(arguments[2]) == number;
        for (int i = 0; i < STATES; i++) {
            state = states[cases[number].operands][i];
            state.general[RSI] += base, state.general[RDI] += base;
            cases[number].run(&state);
            state.general[RSI] -= base, state.general[RDI] -= base;
            state.flags &= cases[number].flags;
            memcpy(words, &state, sizeof state);
            for (size_t at = 0; at < sizeof state / 8; at++) {
                digest = (digest ^ digest >> 29 ^ words[at]) * 0x100000001b3;
                if (is_shown)
                    printf("state %d, word %zu: %016lx\n", i, at, words[at]);
            }
        }
        printf("%016lx\n", digest);
    }
}
