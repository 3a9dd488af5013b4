// How a run ends, and what it says then.

// Set once the run has come to where the trace fails.
static const char *failure;
static bool is_checking_invariants;

void __asan_loadN(void *address, size_t size);
void __asan_storeN(void *address, size_t size);
int __lsan_do_recoverable_leak_check(void);

static void begin_leaving(void) {
    dprintf(STDERR_FILENO, "\nforebode: the run leaves the trace at step %lu of thread %u: ", steps,
            self ? self->id : 0);
}

__attribute__((format(printf, 1, 2))) NO_RETURN static void leave(const char *format, ...) {
    __sanitizer_print_stack_trace();
    begin_leaving();
    va_list arguments;
    va_start(arguments, format);
    vdprintf(STDERR_FILENO, format, arguments);
    dprintf(STDERR_FILENO, "\n");
    _exit(LEFT_THE_TRACE);
}

// The thread does `what`, and should have come to its stop instead.
NO_RETURN static void miss_stop(const char *what, const char *name) {
    if (stop.op == OpAtCall)
        leave("it %s%s, but the trace calls %s at step %lu", what, name, stop.function, stop.step);
    const char *expected = stop.op == OpAtReturn   ? "returns to the library"
                           : stop.op == OpAtAccess ? "accesses memory"
                                                   : "runs on until after";
    leave("it %s%s, but the trace %s step %lu", what, name, expected, stop.step);
}

// AddressSanitizer calls this after its report, and then aborts.
static void explain_death(void) {
    if (failure) {
        dprintf(STDERR_FILENO, "\n" FAILED_AS_RECORDED ": %s\n", failure);
        return;
    }
    begin_leaving();
    dprintf(STDERR_FILENO, "it fails, and the trace does not\n");
    _exit(LEFT_THE_TRACE);
}

NO_RETURN static void fail(void) {
    __sanitizer_print_stack_trace();
    explain_death();
    abort();
}

// An access can jump AddressSanitizer's guards. The debugger should stop there all the same.
NO_RETURN static void survive(bool can_go_unseen) {
    if (!can_go_unseen)
        leave("it does not fail, and the trace does (%s)", failure);
    __sanitizer_print_stack_trace();
    dprintf(STDERR_FILENO, "\nforebode: AddressSanitizer does not see the trace's %s\n", failure);
    abort();
}

static void probe(void) {
    volatile char *start = address();
    size_t size = number();
    if (number()) {
        __asan_storeN((void *)start, size);
        *start = *start;
    } else {
        __asan_loadN((void *)start, size);
        (void)*start;
    }
}

// What only the runtime points to is lost to the program. No thread will run again.
static void check_leaks(void) {
    memset(bindings, 0, binding_count * sizeof *bindings);
    memset(__forebode_arguments, 0, sizeof __forebode_arguments);
    if (__lsan_do_recoverable_leak_check())
        fail();
    leave("LeakSanitizer does not see the trace's %s", failure);
}

static void check_invariants(void) {
    is_checking_invariants = true;
    stop.step = UINT64_MAX;
    if (!__forebode_invariants_hold())
        fail();
}
