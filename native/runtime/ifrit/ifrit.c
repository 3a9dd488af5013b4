// IFRit's runtime: section 4 of the paper. native/src/ifrit/ puts the calls in.
//
// Skipping the start of a monitor, or stopping one early, can only lose a race. All that is
// approximate here errs in that direction.

#include "state.h"

#include "options.c"
#include "reports.c"

#include "monitors.c"
#include "threads.c"

// The program's calls of these count as those of any library, so they release and acquire.
__attribute__((weak)) void __forebode_release(const volatile void *) {}
__attribute__((weak)) void __forebode_acquire(const volatile void *) {}
__attribute__((weak)) void __tsan_release(void *) {}
__attribute__((weak)) void __tsan_acquire(void *) {}
