// Regular expressions, basic and extended.
#include <regex.h>
#include <stdio.h>

enum { B = 0, E = REG_EXTENDED };

static void try(const char *pattern, int syntax, const char *text, int flags) {
    regex_t compiled;
    regmatch_t groups[5] = {{1, 4}};
    int error = regcomp(&compiled, pattern, syntax);
    printf("/%s/ %d on '%s':", pattern, syntax, text);
    if (error == 0) {
        error = regexec(&compiled, text, 5, groups, flags);
        for (size_t group = 0; error == 0 && group <= compiled.re_nsub + 1; group++)
            printf(" %d-%d", groups[group].rm_so, groups[group].rm_eo);
        regfree(&compiled);
    }
    char message[24];
    size_t size = regerror(error, &compiled, message, sizeof message);
    printf(" %s (%zu)\n", message, size);
}

int main(void) {
    static const char *const cases[][2] = {
        {"", "abc"},
        {"b*", "abb"},
        {"a.c", "xa\nc"},
        {"^a$", "a"},
        {"a^b$c", "a^b$c"},
        {"*a", "*a"},
        {"a|ab|abc", "xabcd"},
        {"a\\|ab", "abc"},
        {"(a|ab)(c|bcd)(d*)", "abcd"},
        {"\\(a*\\)b\\1", "aaabaa"},
        {"(a*)*", "b"},
        {"(a*)+", "aa"},
        {"((a)|b)+", "ab"},
        {"(x)?y", "y"},
        {"a{2,3}", "aaaa"},
        {"a\\{2\\}", "aaa"},
        {"a{,1}b{2,}", "abbb"},
        {"a\\+b\\?", "aab"},
        {"[]a-c-]+", "x]-b"},
        {"[^[:space:][:digit:]]*", "ab1"},
        {"[[.a.][=b=]]", "cb"},
        {"\\<\\w*\\>\\s\\S", "- one two"},
        {"\\bb\\B", "ab bc"},
        {"a)", "a)"},
        {"(a", ""},
        {"\\(a", ""},
        {"[a", ""},
        {"[[:nope:]]", ""},
        {"[z-a]", ""},
        {"a\\", ""},
        {"\\1", ""},
        {"a{2,1}", ""},
        {"a{1", ""},
        {"a{99999}", ""},
        {"a**", "aa"},
        // This takes for ever if failures are not remembered.
        {"(a|aa)*(a*)*c", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        try(cases[index][0], B, cases[index][1], 0);
        try(cases[index][0], E, cases[index][1], 0);
    }
    try("h[a-e]L+[^O]", E | REG_ICASE, "Hello HELL!", 0);
    try("^b.*$", E | REG_NEWLINE, "a\nbc\nd", 0);
    try("^a", E, "a", REG_NOTBOL);
    try("a$", E, "a", REG_NOTEOL);
    try("a+$", E, "aaaaaa", REG_STARTEND);
    try("(b)", E | REG_NOSUB, "ab", 0);
}
