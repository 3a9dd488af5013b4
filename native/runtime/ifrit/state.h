// What the parts of the runtime share.

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define THREAD_LOCAL __attribute__((tls_model("local-exec"))) __thread

// As in hooks.rs.
enum { COUNTERS = 4096, SPENT = 255 };

// An access in the program's code. A write has a strong monitor, and a read a weak one.
struct site {
    // Its lines in a report.
    const char *stack;
    uint32_t size, is_write;
};

// The monitors that one call starts.
struct group {
    uint32_t counter, count;
    // Whether their addresses are the same at each call.
    uint32_t is_fixed;
    struct site sites[];
};

// Whether there are several threads, and this is a time to sample.
_Atomic bool __ifrit_is_watching;

// Threads are numbered from 1, which is the main one. Those beyond the last get no monitors.
enum { MAX_THREADS = 1 << 20 };
static _Atomic unsigned threads_numbered = 1;
static THREAD_LOCAL unsigned own_number;
