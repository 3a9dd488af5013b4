// The initialisation of local statics.

#include "futex.h"

namespace {

struct Guard {
    // The compiler's code reads this with an acquire load, and calls us only if it is zero.
    bool is_done;
    unsigned state;
};

enum : unsigned { IDLE, RUNNING, AWAITED, DONE };

void leave(Guard *guard, unsigned state) {
    if (__atomic_exchange_n(&guard->state, state, __ATOMIC_RELEASE) == AWAITED)
        forebode::futex_wake_all(&guard->state);
}

// Returns the state that it found.
unsigned change(Guard *guard, unsigned from, unsigned to) {
    __atomic_compare_exchange_n(&guard->state, &from, to, false, __ATOMIC_ACQUIRE,
                                __ATOMIC_ACQUIRE);
    return from;
}

} // namespace

extern "C" {

// Returns whether the caller is to run the initialiser.
int __cxa_guard_acquire(Guard *guard) {
    for (;;) {
        unsigned state = change(guard, IDLE, RUNNING);
        if (state == IDLE || state == DONE)
            return state == IDLE;
        change(guard, RUNNING, AWAITED);
        forebode::futex_wait(&guard->state, AWAITED);
    }
}

void __cxa_guard_release(Guard *guard) noexcept {
    __atomic_store_n(&guard->is_done, true, __ATOMIC_RELEASE);
    leave(guard, DONE);
}

void __cxa_guard_abort(Guard *guard) noexcept { leave(guard, IDLE); }

} // extern "C"
