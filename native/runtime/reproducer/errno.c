// The program's `errno`. Rust's library sorts threads by its address, so those of all threads lie in
// the same order as in the interpreter.

static int errnos[ERRNO_SLOTS];
static __thread int *own_errno;
// Whether a real function of the library has had it since.
static __thread bool is_errno_lent;

int *__forebode_errno(void) { return own_errno; }

static void lend_errno(void) {
    errno = *own_errno;
    is_errno_lent = true;
}

static void take_errno_back(void) {
    if (is_errno_lent)
        *own_errno = errno;
    is_errno_lent = false;
}
