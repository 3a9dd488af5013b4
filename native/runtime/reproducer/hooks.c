// What the instrumented program calls.

// The library call that is about to be made.

static struct {
    const struct function *function;
    size_t count;
} entering;

// Before each step.
void __forebode_step(void) {
    take_errno_back();
    while (steps >= stop.step) {
        if (stop.op != OpAtPause)
            miss_stop("goes on", "");
        take_pause();
    }
    steps++;
    frames = 0;
}

// Before what is no step, but must not happen early.
void __forebode_may_trap(void) {
    while (stop.op == OpAtPause && (steps > stop.step || (steps == stop.step && frames >= stop.frames)))
        take_pause();
}

// Before the end of locals that other threads may be using.
void __forebode_frame_ends(void) {
    __forebode_may_trap();
    frames++;
}

// The locals of `main` outlive it, so the rest of the run happens on top of its frame.
void __forebode_main_returns(word status) {
    if (self->id != 0 || !is_back())
        return;
    struct call rest = {.name = "main", .arguments[RETURNED] = status};
    follow(&rest);
}

// Returns the address that a load or store is to use.
void *__forebode_access(void *address) {
    if (stop.op != OpAtAccess || steps != stop.step)
        return address;
    struct call access = {.name = "an access", .address = address};
    follow(&access);
    return access.address;
}

// These check nothing before the run is to fail.
void __forebode_check_index(word index, word length) {
    if (failure && index >= length)
        fail();
}

void __forebode_check_pointer(word pointer, word array, word size) {
    if (array)
        __forebode_check_index(pointer - array, size);
}

void __forebode_check_alignment(const void *vector) {
    if (failure && (word)vector % 16 != 0)
        fail();
}

void __forebode_check_overlap(word to, word from, word size) {
    if (failure && to != from && (to > from ? to - from : from - to) < size)
        fail();
}

// AddressSanitizer can forbid only the end of a group of eight bytes.
void __forebode_guard_member(const char *array, word size) {
    if (failure && array)
        __asan_poison_memory_region(array + size, 8 - (word)(array + size) % 8);
}

static void make_call(struct call *call) {
    call->name = entering.function->name;
    call->count = entering.count;
    memcpy(call->arguments, __forebode_arguments, call->count * sizeof(word));
    call->misuses_lock = enter_lock_call(call);
    follow(call);
    leave_lock_call(call);
}

struct pair {
    word low, high;
};

// These stand in for a library function of any signature.
static struct pair injected_call(word first, ...) {
    va_list rest;
    va_start(rest, first);
    struct call call = {.list = &rest};
    make_call(&call);
    return (struct pair){call.result[0], call.result[1]};
}

static double injected_float_call(void) {
    struct call call = {0};
    make_call(&call);
    double result;
    memcpy(&result, call.result, sizeof result);
    return result;
}

// An invariant was found broken only if it did not have to wait.
static word lock_at_once(void) { return 0; }

// Before each library call. Returns the function to call.
void *__forebode_enter(const struct function *function, size_t count) {
    if (stop.op != OpAtCall || steps != stop.step) {
        if (function->real) {
            lend_errno();
            return function->real;
        }
        if (is_checking_invariants && strstr(function->name, "lock"))
            return lock_at_once;
        miss_stop("calls ", function->name);
    }
    if (strcmp(function->name, stop.function) != 0)
        miss_stop("calls ", function->name);
    entering.function = function;
    entering.count = count;
    if (function->real == (void *)_setjmp) {
        struct call call = {0};
        make_call(&call);
        return function->real;
    }
    return function->returns_float ? (void *)injected_float_call : (void *)injected_call;
}
