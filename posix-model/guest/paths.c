// File names as strings: their parts, and shell patterns.

#include <stddef.h>

#define WEAK __attribute__((weak))

size_t strlen(const char *string);
char *strrchr(const char *string, int byte);
int strncmp(const char *a, const char *b, size_t size);
int isalnum(int), isalpha(int), isblank(int), iscntrl(int), isdigit(int), isgraph(int), islower(int);
int isprint(int), ispunct(int), isspace(int), isupper(int), isxdigit(int), tolower(int);
void __forebode_unsupported(const char *what);

// GNU's, which never changes its argument.
WEAK char *basename(const char *path) {
    char *slash = strrchr(path, '/');
    return slash ? slash + 1 : (char *)path;
}

static size_t without_slashes(const char *path, size_t length) {
    while (length > 1 && path[length - 1] == '/') length--;
    return length;
}

static size_t without_name(const char *path, size_t length) {
    while (length > 0 && path[length - 1] != '/') length--;
    return length;
}

WEAK char *__xpg_basename(char *path) {
    if (!path || !*path) return ".";
    size_t length = without_slashes(path, strlen(path));
    if (path[length]) path[length] = 0;
    return length == 1 ? path : path + without_name(path, length);
}

WEAK char *dirname(char *path) {
    size_t length = path ? without_name(path, without_slashes(path, strlen(path))) : 0;
    if (length == 0) return ".";
    length = without_slashes(path, length);
    // Exactly two slashes at the start may be a root of their own.
    if (length == 1 && path[0] == '/' && path[1] == '/' && path[2] != '/') length = 2;
    if (path[length]) path[length] = 0;
    return path;
}

enum { PATHNAME = 1, NOESCAPE = 2, PERIOD = 4, LEADING_DIR = 8, CASEFOLD = 16, EXTMATCH = 32 };

static int folded(char byte, int flags) {
    return flags & CASEFOLD ? tolower((unsigned char)byte) : (unsigned char)byte;
}

// Takes one character, which may be escaped.
static int take(const char **pattern, int flags) {
    if (**pattern == '\\' && !(flags & NOESCAPE)) ++*pattern;
    return **pattern ? folded(*(*pattern)++, flags) : -1;
}

// Takes a class such as [:digit:], if there is one, and notes whether the byte is in it.
static int take_class(const char **pattern, char byte, int *is_member) {
#define CLASS(name)                                                  \
    if (strncmp(*pattern, "[:" #name ":]", sizeof #name + 3) == 0) { \
        *is_member |= is##name((unsigned char)byte) != 0;            \
        return *pattern += sizeof #name + 3, 1;                      \
    }
    CLASS(alnum) CLASS(alpha) CLASS(blank) CLASS(cntrl) CLASS(digit) CLASS(graph)
    CLASS(lower) CLASS(print) CLASS(punct) CLASS(space) CLASS(upper) CLASS(xdigit)
    if ((*pattern)[0] == '[' && ((*pattern)[1] == '.' || (*pattern)[1] == '='))
        __forebode_unsupported("a collating element in a pattern of `fnmatch`");
    return 0;
}

// What follows the set that begins here, or null if it is never closed.
static const char *skip_set(const char *pattern, char byte, int flags, int *matches) {
    int is_negated = *pattern == '!' || *pattern == '^', is_member = 0;
    pattern += is_negated;
    do {
        if (take_class(&pattern, byte, &is_member)) continue;
        int low = take(&pattern, flags), high = low;
        if (low >= 0 && *pattern == '-' && pattern[1] != ']') pattern++, high = take(&pattern, flags);
        if (high < 0) return 0;
        is_member |= low <= folded(byte, flags) && folded(byte, flags) <= high;
    } while (*pattern != ']');
    *matches = is_member != is_negated;
    return pattern + 1;
}

static int is_hidden(const char *start, const char *at, int flags) {
    return *at == '.' && flags & PERIOD && (at == start || (flags & PATHNAME && at[-1] == '/'));
}

static int takes_wildcard(const char *start, const char *at, int flags) {
    return *at && !(*at == '/' && flags & PATHNAME) && !is_hidden(start, at, flags);
}

// After a mismatch, only the latest star needs to take one more byte.
WEAK int fnmatch(const char *pattern, const char *start, int flags) {
    const char *at = start, *after_star = 0, *star_end = 0, *after_set;
    if (flags & EXTMATCH) __forebode_unsupported("the flag `FNM_EXTMATCH`");
    for (;;) {
        int matches = 0;
        if (!*pattern) {
            if (!*at || (*at == '/' && flags & LEADING_DIR)) return 0;
        } else if (*pattern == '*' && !is_hidden(start, at, flags)) {
            after_star = ++pattern, star_end = at;
            continue;
        } else if (*pattern == '*' || *pattern == '?') {
            matches = takes_wildcard(start, at, flags), pattern++;
        } else if (*pattern == '[' && (after_set = skip_set(pattern + 1, *at, flags, &matches))) {
            matches &= takes_wildcard(start, at, flags), pattern = after_set;
        } else {
            matches = take(&pattern, flags) == folded(*at, flags);
        }
        if (matches) at++;
        else if (after_star && takes_wildcard(start, star_end, flags)) pattern = after_star, at = ++star_end;
        else return 1;
    }
}
