// Option parsing, with glibc's reordering of arguments and its messages.

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WEAK __attribute__((weak))

enum { no_argument, required_argument, optional_argument };

struct option {
    const char *name;
    int has_arg;
    int *flag;
    int val;
};

WEAK char *optarg;
WEAK int optind = 1;
WEAK int opterr = 1;
WEAK int optopt = '?';

// What to do at an argument that is no option.
enum order { UNDECIDED, SKIP_OPERANDS, STOP_AT_OPERAND, RETURN_OPERANDS };

static enum order order;
// The rest of a group of short options, such as `-abc`.
static char *group;
// The operands that were skipped. Options that follow them are moved before them later.
static int operands_start, operands_end;

struct parser {
    int argc;
    char **argv;
    const char *letters;
    const struct option *options;
    int *option_index;
    bool allows_single_dash;
    bool is_posix;
};

#define COMPLAIN(parser, format, ...)                                                              \
    (is_verbose(parser) ? fprintf(stderr, "%s: " format, (parser)->argv[0], __VA_ARGS__) : 0)

static bool is_verbose(const struct parser *parser) {
    return opterr && parser->letters[0] != ':';
}

static int missing_argument(const struct parser *parser) {
    return parser->letters[0] == ':' ? ':' : '?';
}

static bool is_operand(const char *argument) {
    return argument[0] != '-' || argument[1] == '\0';
}

static const char *find_letter(const struct parser *parser, char letter) {
    return letter == ':' || letter == ';' ? NULL : strchr(parser->letters, letter);
}

static void start(const struct parser *parser) {
    if (optind == 0)
        optind = 1;
    operands_start = operands_end = optind;
    group = NULL;
    if (parser->letters[0] == '-')
        order = RETURN_OPERANDS;
    else if (parser->letters[0] == '+' || parser->is_posix || getenv("POSIXLY_CORRECT"))
        order = STOP_AT_OPERAND;
    else
        order = SKIP_OPERANDS;
}

// Makes the skipped operands end at `optind`.
static void move_operands_back(char **argv) {
    // The program may have rewound `optind`.
    if (operands_start >= operands_end || operands_end > optind)
        operands_start = operands_end = optind;
    for (; operands_end < optind; operands_start++, operands_end++) {
        char *option = argv[operands_end];
        for (int i = operands_end; i > operands_start; i--)
            argv[i] = argv[i - 1];
        argv[operands_start] = option;
    }
}

// Moves `optind` to the next argument to look at. If there is none, to the first operand.
static bool find_argument(const struct parser *parser) {
    move_operands_back(parser->argv);
    while (order == SKIP_OPERANDS && optind < parser->argc && is_operand(parser->argv[optind]))
        operands_end = ++optind;
    if (optind < parser->argc) {
        if (strcmp(parser->argv[optind], "--") != 0)
            return true;
        optind++;
        move_operands_back(parser->argv);
    }
    optind = operands_start;
    return false;
}

static int short_option(const struct parser *parser) {
    char letter = *group++;
    const char *rule = find_letter(parser, letter);
    if (*group == '\0')
        optind++;
    if (!rule) {
        COMPLAIN(parser, "invalid option -- '%c'\n", letter);
        optopt = letter;
        return '?';
    }
    if (rule[1] != ':')
        return letter;

    if (*group != '\0') {
        optarg = group;
        optind++;
    } else if (rule[2] != ':') {
        if (optind >= parser->argc) {
            COMPLAIN(parser, "option requires an argument -- '%c'\n", letter);
            optopt = letter;
            return missing_argument(parser);
        }
        optarg = parser->argv[optind++];
    }
    group = NULL;
    return letter;
}

static bool conflict(const struct parser *parser, const struct option *a, const struct option *b) {
    return a != b && (parser->allows_single_dash || a->has_arg != b->has_arg ||
                      a->flag != b->flag || a->val != b->val);
}

// The option of this name, or else the first that it abbreviates.
static const struct option *find_option(const struct parser *parser, const char *name,
                                        size_t length, bool *is_ambiguous) {
    const struct option *first = NULL;
    for (const struct option *option = parser->options; option->name; option++) {
        if (strncmp(option->name, name, length) != 0)
            continue;
        if (option->name[length] == '\0') {
            *is_ambiguous = false;
            return option;
        }
        first = first ? first : option;
        *is_ambiguous |= conflict(parser, first, option);
    }
    return first;
}

static void list_possibilities(const struct parser *parser, const char *dashes, const char *name,
                               const struct option *first) {
    COMPLAIN(parser, "option '%s%s' is ambiguous; possibilities:", dashes, name);
    for (const struct option *option = first; option->name; option++)
        if (strncmp(option->name, name, strcspn(name, "=")) == 0 &&
            (option == first || conflict(parser, first, option)))
            fprintf(stderr, " '%s%s'", dashes, option->name);
    fputc('\n', stderr);
}

static int accept(const struct parser *parser, const struct option *option, const char *dashes,
                  char *attached) {
    if (attached && option->has_arg == no_argument) {
        COMPLAIN(parser, "option '%s%s' doesn't allow an argument\n", dashes, option->name);
        optopt = option->val;
        return '?';
    }
    optarg = attached;
    if (!attached && option->has_arg == required_argument) {
        if (optind >= parser->argc) {
            COMPLAIN(parser, "option '%s%s' requires an argument\n", dashes, option->name);
            optopt = option->val;
            return missing_argument(parser);
        }
        optarg = parser->argv[optind++];
    }
    if (parser->option_index)
        *parser->option_index = option - parser->options;
    if (!option->flag)
        return option->val;
    *option->flag = option->val;
    return 0;
}

static int long_option(const struct parser *parser, const char *dashes) {
    char *name = parser->argv[optind] + strlen(dashes);
    size_t length = strcspn(name, "=");
    bool is_ambiguous = false;
    const struct option *option = find_option(parser, name, length, &is_ambiguous);
    if (!option && dashes[1] == '\0' && find_letter(parser, *name)) {
        group = name;
        return short_option(parser);
    }
    optind++;
    if (option && !is_ambiguous)
        return accept(parser, option, dashes, name[length] ? name + length + 1 : NULL);
    if (!option)
        COMPLAIN(parser, "unrecognized option '%s%s'\n", dashes, name);
    else if (is_verbose(parser))
        list_possibilities(parser, dashes, name, option);
    optopt = 0;
    return '?';
}

static int next_option(struct parser *parser) {
    if (parser->argc < 1)
        return -1;
    optarg = NULL;
    if (optind == 0 || order == UNDECIDED)
        start(parser);
    if (parser->letters[0] == '-' || parser->letters[0] == '+')
        parser->letters++;
    if (group && *group != '\0')
        return short_option(parser);
    group = NULL;
    if (!find_argument(parser))
        return -1;

    char *argument = parser->argv[optind];
    if (is_operand(argument)) {
        if (order == STOP_AT_OPERAND)
            return -1;
        optarg = parser->argv[optind++];
        return 1;
    }
    if (parser->options && argument[1] == '-')
        return long_option(parser, "--");
    if (parser->options && parser->allows_single_dash &&
        (argument[2] != '\0' || !find_letter(parser, argument[1])))
        return long_option(parser, "-");
    group = argument + 1;
    return short_option(parser);
}

WEAK int getopt(int argc, char **argv, const char *letters) {
    return next_option(&(struct parser){argc, argv, letters});
}

WEAK int __posix_getopt(int argc, char **argv, const char *letters) {
    return next_option(&(struct parser){argc, argv, letters, .is_posix = true});
}

WEAK int getopt_long(int argc, char **argv, const char *letters, const struct option *options,
                     int *index) {
    return next_option(&(struct parser){argc, argv, letters, options, index});
}

WEAK int getopt_long_only(int argc, char **argv, const char *letters, const struct option *options,
                          int *index) {
    struct parser parser = {argc, argv, letters, options, index, .allows_single_dash = true};
    return next_option(&parser);
}
