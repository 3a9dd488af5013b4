// Waiting on a word. Neither function orders anything.
#pragma once

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

namespace forebode {

// Returns false if the deadline passed. `clock` is zero or FUTEX_CLOCK_REALTIME.
inline bool futex_wait(unsigned *word, unsigned expected, const timespec *deadline = nullptr,
                       int clock = 0) {
    int saved = errno;
    long result = syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE | clock, expected, deadline,
                          nullptr, FUTEX_BITSET_MATCH_ANY);
    bool has_timed_out = result == -1 && errno == ETIMEDOUT;
    errno = saved;
    return !has_timed_out;
}

inline void futex_wake_all(unsigned *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

} // namespace forebode
