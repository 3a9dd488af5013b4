// What the parts of the runtime share, and how they read the plan.

#include <errno.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <search.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

#include "plan.h"

#define NO_RETURN __attribute__((noreturn))

typedef uint64_t word;

struct text {
    size_t size;
    const char *bytes;
};

// A function that the program only declares.
struct function {
    const char *name;
    // Null unless it only computes.
    void *real;
    bool returns_float;
};

// What a thread was doing when it came to a stop. A pause is a call with nothing in it.
struct call {
    const char *name;
    size_t count;
    word arguments[MAX_ARGUMENTS + 1];
    // Those after the first, as they were passed.
    va_list *list;
    // Of an access.
    void *address;
    word result[2];
    bool misuses_lock;
};

struct thread {
    unsigned id;
    sem_t turn;
    pthread_t handle;
    bool is_dismissed;
    // Where it goes when all its frames are dropped.
    jmp_buf bottom;
};

// The instrumented program defines these.
extern const uint8_t __forebode_plan[];
extern void *const __forebode_symbols[];
int __forebode_invariants_hold(void);

static const uint8_t *cursor = __forebode_plan;
static word *bindings;
static size_t binding_count;
// Those of the library call that is about to be made.
word __forebode_arguments[MAX_ARGUMENTS];
// All that the trace prints, by descriptor.
static const char *printed[3];

static __thread struct thread *self;
// How many steps the running thread has begun, and how many frames with objects it has ended since.
static word steps, frames;

// How far the running thread may go.
static struct {
    enum op op;
    word step, frames;
    const char *function;
} stop = {.step = UINT64_MAX};

static void follow(struct call *call);

static word number(void) {
    word value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *cursor++;
        value |= (word)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static struct text text(void) {
    size_t size = number();
    struct text text = {size, (const char *)cursor};
    cursor += size + 1;
    return text;
}

static word twin(void) {
    word base = bindings[number()];
    return base + number();
}

static void *address(void) { return (void *)twin(); }

static void read_stop(void) {
    stop.op = *cursor++;
    stop.step = number();
    if (stop.op == OpAtPause)
        stop.frames = number();
    if (stop.op == OpAtCall)
        stop.function = text().bytes;
}
