// The runtime of a reproducer. It follows the plan that native/src/reproducer/plan.rs describes.
//
// Only one thread runs at a time, so nothing here needs a lock. It is built without debug
// information, so that a debugger steps over it.

#include "state.h"

#include "ending.c"
#include "errno.c"
#include "locks.c"
#include "threads.c"
#include "unwinding.c"

#include "follow.c"
#include "hooks.c"

// Larger blocks than are filled come fresh from the system. Leaks count only where the plan asks.
const char *__asan_default_options(void) {
    return "abort_on_error=1:handle_sigill=1:leak_check_at_exit=0:detect_odr_violation=0:"
           "detect_stack_use_after_return=1:redzone=512:alloc_dealloc_mismatch=0:"
           "malloc_fill_byte=" FRESH_BYTE ":max_malloc_fill_size=1048576:"
           "allocator_may_return_null=1:max_allocation_size_mb=4096";
}

// The program's own `main` is a callback like any other.
int __wrap_main(void) {
    // Or the symboliser would ask those servers for debug information.
    unsetenv("DEBUGINFOD_URLS");
    __sanitizer_set_death_callback(explain_death);
    binding_count = number();
    bindings = calloc(binding_count, sizeof *bindings);
    printed[STDOUT_FILENO] = text().bytes;
    printed[STDERR_FILENO] = text().bytes;
    start_main_thread();
}
