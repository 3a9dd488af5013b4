// Small functions of `<string.h>`, `<stdlib.h>` and `<signal.h>`.

#include <error.h>
#include <libintl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/random.h>

char *__stpcpy(char *to, const char *from) { return stpcpy(to, from); }
char *__dcgettext(const char *domain, const char *message, int category) {
    return dcgettext(domain, message, category);
}
int rpmatch(const char *answer) {
    return tolower(*answer & 0xff) == 'y' ? 1 : tolower(*answer & 0xff) == 'n' ? 0 : -1;
}

size_t strlcat(char *to, const char *from, size_t room) {
    size_t used = strnlen(to, room);
    return used + snprintf(to + used, room - used, "%s", from);
}

static size_t count_digits(const char *text) { return strspn(text, "0123456789"); }

// Runs of digits compare as numbers, and as fractions if they start with a zero.
int strverscmp(const char *one, const char *other) {
    size_t same = 0, run = 0;
    for (; one[same] == other[same]; same++) {
        if (!one[same]) return 0;
        if (!isdigit((unsigned char)one[same])) run = same + 1;
    }
    int order = (unsigned char)one[same] - (unsigned char)other[same];
    int longer = count_digits(one + same) - count_digits(other + same);
    bool has_digit = count_digits(one + same), other_has_digit = count_digits(other + same);
    if (run == same)
        return has_digit && other_has_digit && one[same] != '0' && other[same] != '0'
                   ? longer ?: order
                   : order;
    if (one[run] != '0') return longer ?: order;
    bool has_only_zeros = strspn(one + run, "0") >= same - run;
    return has_only_zeros && has_digit != other_has_digit ? other_has_digit - has_digit : order;
}

// All of these take from the model's one fixed stream.
int getentropy(void *buffer, size_t size) {
    return size > 256 ? fail_with(EIO) : getrandom(buffer, size, 0) < 0 ? -1 : 0;
}
void arc4random_buf(void *buffer, size_t size) { getrandom(buffer, size, 0); }

uint32_t arc4random(void) {
    uint32_t number;
    getrandom(&number, sizeof number, 0);
    return number;
}

uint32_t arc4random_uniform(uint32_t bound) {
    if (bound < 2) return 0;
    // Those below this would make the small remainders more likely.
    uint32_t number, least = -bound % bound;
    do number = arc4random();
    while (number < least);
    return number % bound;
}

const char *sigabbrev_np(int signal) {
    static const char names[][7] = {
        "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
        "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
        "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
    return signal >= 1 && signal <= COUNT(names) ? names[signal - 1] : NULL;
}

const char *sigdescr_np(int signal) { return sigabbrev_np(signal) ? strsignal(signal) : NULL; }

void psignal(int signal, const char *prefix) {
    fprintf(stderr, "%s%s%s\n", prefix ?: "", prefix && *prefix ? ": " : "", strsignal(signal));
}

void error_at_line(int status, int error, const char *file, unsigned line, const char *format,
                   ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, file ? "%s:%s:%u: " : "%s: ", program_invocation_name, file, line);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, error ? ": %s\n" : "\n", strerror(error));
    if (status) exit(status);
}

size_t confstr(int name, char *buffer, size_t room) {
    const char *value = name == _CS_PATH                     ? "/bin:/usr/bin"
                        : name == _CS_GNU_LIBC_VERSION       ? "glibc 2.36"
                        : name == _CS_GNU_LIBPTHREAD_VERSION ? "NPTL 2.36"
                                                             : NULL;
    if (!value) __forebode_unsupported("this name of `confstr`");
    return snprintf(buffer, room, "%s", value) + 1;
}
