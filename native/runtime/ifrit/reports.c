// Reports, in ThreadSanitizer's layout. Each pair of source locations has one.

enum { MAX_RACES = 1 << 16, MAX_STACK = 1500 };

// Whether the pair is new. One that collides with another in all 64 bits is lost.
static bool note_pair(const struct site *one, const struct site *other) {
    static _Atomic uint64_t seen[MAX_RACES];
    uint64_t a = (uintptr_t)one->stack, b = (uintptr_t)other->stack;
    uint64_t key = a < b ? a << 32 ^ b : b << 32 ^ a;
    size_t first = key * 0x9e3779b97f4a7c15 >> 48;
    for (size_t probe = 0; probe < MAX_RACES; probe++) {
        _Atomic uint64_t *entry = &seen[(first + probe) % MAX_RACES];
        uint64_t found = atomic_load_explicit(entry, memory_order_relaxed);
        if (found == 0 && atomic_compare_exchange_strong(entry, &found, key))
            return true;
        if (found == key)
            break;
    }
    return false;
}

struct party {
    const struct site *site;
    unsigned thread;
};

// Whole lines, as many as fit.
static int shown_length(const char *stack) {
    const char *last = memrchr(stack, '\n', strnlen(stack, MAX_STACK));
    return last ? last - stack : MAX_STACK;
}

static int describe(char *to, size_t room, const char *action, struct party party, uintptr_t address) {
    char thread[32] = "main thread";
    if (party.thread > 1)
        snprintf(thread, sizeof thread, "thread T%u", party.thread - 1);
    return snprintf(to, room, "  %s of size %u at %#014lx by %s:\n%.*s\n\n", action, party.site->size,
                    address, thread, shown_length(party.site->stack), party.site->stack);
}

// `place in function`, from `    #0 function place`.
static int summarise(char *to, size_t room, const char *stack) {
    const char *function = stack + strlen("    #0 "), *end = strchr(function, '\n');
    const char *place = memrchr(function, ' ', end - function);
    return snprintf(to, room, "SUMMARY: IFRit: data race %.*s in %.*s\n", (int)(end - place - 1),
                    place + 1, (int)(place - function), function);
}

// In one write, so that reports do not mix.
__attribute__((noinline)) static void report(uintptr_t address, struct party now, struct party earlier) {
    char text[3 * MAX_STACK + 512], *end = text + sizeof text;
    int saved = errno;
    char *next = text + sprintf(text, "==================\nWARNING: IFRit: data race (pid=%d)\n", getpid());
    next += describe(next, end - next, now.site->is_write ? "Write" : "Read", now, address);
    next += describe(next, end - next, earlier.site->is_write ? "Previous write" : "Previous read", earlier, address);
    next += summarise(next, end - next, now.site->stack);
    if (next >= end)
        *((next = end) - 1) = '\n';

    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    int log = *options.log_path ? open_log() : -1;
    while (write(log < 0 ? STDERR_FILENO : log, text, next - text) < 0 && errno == EINTR)
        continue;
    if (log >= 0)
        close(log);
    pthread_setcancelstate(state, NULL);
    errno = saved;
}
