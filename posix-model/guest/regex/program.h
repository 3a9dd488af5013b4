// POSIX regular expressions, with GNU's escapes. A pattern is compiled to a program for a matcher
// that backtracks. Matching writes nothing in the program, so threads may share one.

#include <regex.h>

typedef enum {
    BYTE,
    // Any byte of a set, by its number.
    ONE_OF,
    // What a group has matched.
    SAME_AS,
    // A place that a letter describes: `^`, `$`, or one of GNU's escapes.
    AT,
    // Notes the position in a register. Groups have two each, and repetitions one.
    NOTE,
    // A position beyond the one in a register.
    PAST,
    // Distances count from the instruction, so that code can be moved and copied.
    JUMP,
    // Goes on, and later tries the jump too.
    FORK,
    ACCEPT,
} Operation;

typedef struct {
    Operation operation;
    int operand;
} Instruction;

typedef struct {
    unsigned char bits[32];
} Set;

typedef struct {
    Instruction *code;
    Set *sets;
    int length, set_count, group_count, loop_count;
    int flags;
    bool refers_back;
} Program;

// The registers of groups count up from 0, and those of loops down from -1.
static int start_of(int group) { return 2 * group; }
static int end_of(int group) { return 2 * group + 1; }

static bool has(const Set *set, unsigned char byte) { return set->bits[byte / 8] >> byte % 8 & 1; }
static int is_word(int byte) { return isalnum(byte) || byte == '_'; }
