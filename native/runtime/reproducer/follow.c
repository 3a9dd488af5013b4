// Carries out the operations of the plan.

enum { MAX_CALLBACK_ARGUMENTS = 6, MAX_ACCESS = 4096 };

static void read_twins(word *values, size_t room) {
    size_t count = number();
    if (count > room)
        leave("the plan has %zu words where %zu fit", count, room);
    for (size_t index = 0; index < count; index++)
        values[index] = twin();
}

// Out of line, to keep the large `struct call` off the stack while the program runs.
__attribute__((noinline)) static void take_pause(void) {
    struct call pause = {.name = "a signal handler"};
    follow(&pause);
}

// Whether the thread is at its stop, now that a callback has returned.
static bool is_back(void) {
    take_errno_back();
    while (stop.op == OpAtPause && steps >= stop.step)
        take_pause();
    return stop.op == OpAtReturn && steps == stop.step;
}

static void invoke(struct call *call) {
    word (*function)(word, word, word, word, word, word) = address();
    word with[MAX_CALLBACK_ARGUMENTS] = {0};
    read_twins(with, MAX_CALLBACK_ARGUMENTS);
    if (!function)
        leave("a callback of %s has no name", call->name);
    read_stop();
    frames = 0;
    call->arguments[RETURNED] = function(with[0], with[1], with[2], with[3], with[4], with[5]);
    if (!is_back())
        miss_stop("returns to the library", "");
    frames = 0;
}

static word argument(const struct call *call, size_t index) {
    if (index >= call->count && index != RETURNED)
        leave("it passes fewer arguments to %s than the trace does", call->name);
    return call->arguments[index];
}

static word new_block(void) {
    size_t size = number(), alignment = number();
    void *block;
    if (posix_memalign(&block, alignment, size) != 0)
        leave("there is no memory for %zu bytes", size);
    return (word)block;
}

static word word_at(const void *place) {
    word value;
    memcpy(&value, place, sizeof value);
    return value;
}

static void bind(enum op source, const struct call *call) {
    word *binding = &bindings[number()];
    switch (source) {
    case OpBindArgument: *binding = argument(call, number()); break;
    case OpBindLoaded: *binding = word_at(address()); break;
    case OpBindSymbol: *binding = (word)__forebode_symbols[number()]; break;
    case OpBindErrno: *binding = (word)(own_errno = &errnos[number()]); break;
    case OpBindNew: *binding = new_block(); break;
    default: *binding = word_at(call->address);
    }
}

static void expect_argument(const struct call *call) {
    size_t index = number();
    word expected = number(), found = argument(call, index);
    if (found != expected && index == RETURNED)
        leave("main returns %d, but %d in the trace", (int)found, (int)expected);
    if (found != expected)
        leave("argument %zu of %s is %ld, but %ld in the trace", index + 1, call->name, found, expected);
}

static void expect_bytes(const struct call *call) {
    const void *found = address();
    struct text expected = text();
    if (memcmp(found, expected.bytes, expected.size) != 0)
        leave("it gives %s other bytes than the trace does", call->name);
}

// The program does not learn whether this works: its result is the trace's.
static void write_all(int descriptor, const char *bytes, size_t size) {
    while (size > 0) {
        ssize_t written = write(descriptor, bytes, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            break;
        bytes += written;
        size -= written;
    }
}

static void print(void) {
    int descriptor = number();
    const char *start = printed[descriptor] + number();
    write_all(descriptor, start, number());
}

static void print_formatted(const struct call *call) {
    int descriptor = number();
    size_t index = number();
    va_list rest;
    va_copy(rest, *call->list);
    for (size_t skipped = 0; skipped < index; skipped++)
        (void)va_arg(rest, word);
    if (number())
        va_copy(rest, *(va_list *)argument(call, index + 1));
    char *bytes;
    errno = *own_errno;
    int size = vasprintf(&bytes, (const char *)argument(call, index), rest);
    if (size < 0)
        leave("%s cannot format its arguments", call->name);
    write_all(descriptor, bytes, size);
    free(bytes);
}

static void change_memory(enum op change) {
    void *to = address();
    if (change == OpWrite) {
        struct text from = text();
        memcpy(to, from.bytes, from.size);
    } else if (change == OpWritePointer) {
        word pointer = twin();
        memcpy(to, &pointer, sizeof pointer);
    } else {
        const void *from = address();
        memmove(to, from, number());
    }
}

// The access is made before any other thread runs.
static void divert(struct call *access) {
    static _Alignas(64) char scratch[MAX_ACCESS];
    bindings[number()] = (word)scratch;
    size_t size = number();
    if (size > sizeof scratch)
        leave("an access of %zu bytes cannot miss a write", size);
    access->address = memcpy(scratch, access->address, size);
}

// Returns when the plan lets the program go on from this stop.
static void follow(struct call *call) {
    take_errno_back();
    for (;;) {
        enum op op = *cursor++;
        switch (op) {
        case OpContinue: return read_stop();
        case OpReturn:
            call->result[0] = twin();
            call->result[1] = number();
            frames = 0;
            return read_stop();
        case OpInvoke: invoke(call); break;
        case OpLand: land();
        case OpJump: jump();
        case OpUnwind: _longjmp(self->bottom, 1);
        case OpSpawn: spawn(number()); break;
        case OpDismiss: dismiss(number()); break;
        case OpSwitch: switch_to(number()); break;
        case OpCount: steps = number(); break;

        case OpBindArgument:
        case OpBindLoaded:
        case OpBindSymbol:
        case OpBindErrno:
        case OpBindNew:
        case OpBindOverwritten: bind(op, call); break;
        case OpExpectArgument: expect_argument(call); break;
        case OpExpectBytes: expect_bytes(call); break;

        case OpWrite:
        case OpWritePointer:
        case OpMove: change_memory(op); break;
        case OpFree: free(address()); break;
        case OpPrint: print(); break;
        case OpPrintFormatted: print_formatted(call); break;
        case OpDivert: divert(call); break;

        case OpArm: failure = text().bytes; break;
        case OpProbe: probe(); break;
        case OpCheckInvariants: check_invariants(); break;
        case OpCheckLeaks: check_leaks(); break;
        case OpCheckLock: check_lock_call(call); break;
        case OpAbort: fail();
        case OpSurvived: survive(number());
        case OpExit: _exit(number());
        case OpLeave: leave("%s", text().bytes);

        case OpAtPause:
        case OpAtCall:
        case OpAtAccess:
        case OpAtReturn: leave("the plan is damaged");
        }
    }
}
