// Option parsing: the results, the reordering of arguments, and the messages.
#include <getopt.h>
#include <stdio.h>
#include <string.h>

typedef int parser(int, char *const *, const char *, const struct option *, int *);

static int flag;
static const struct option options[] = {
    {"verbose", no_argument, &flag, 7},    {"version", no_argument, NULL, 'V'},
    {"size", required_argument, NULL, 's'}, {"colour", optional_argument, NULL, 'c'},
    {"color", optional_argument, NULL, 'c'}, {NULL},
};

static int short_only(int argc, char *const *argv, const char *letters, const struct option *unused,
                      int *index) {
    return getopt(argc, argv, letters);
}

static void parse(parser *next, const char *letters, const char *line) {
    char text[128], *argv[24] = {"tool"};
    int argc = 1;
    for (char *word = strtok(strcpy(text, line), " "); word; word = strtok(NULL, " "))
        argv[argc++] = word;

    optind = flag = 0;
    for (int option, index = -1; (option = next(argc, argv, letters, options, &index)) != -1;) {
        printf("(%d %s %d %d %d", option, optarg ? optarg : "-", optind, index, flag);
        printf(option == '?' || option == ':' ? " %d) " : ") ", optopt);
    }
    for (int i = 1; i < argc; i++)
        printf(i == optind ? " | %s" : " %s", argv[i]);
    printf(" %d\n", optind);
}

int main(void) {
    parser *parsers[] = {short_only, getopt_long, getopt_long_only};
    const char *letters[] = {"ab:c::", "+ab:c::", "-ab:c::", ":ab:c::"};
    const char *lines[] = {
        "",
        "-a -b x -by -c -cz -aab w",
        "one -a two three -b four - five",
        "one -a -- -b two",
        "-- one",
        "one --",
        "-x -a: -b",
        "--verbose one --size 3 --size=4 --col --colour=red --vers",
        "--ver --nothing --version=1 --size",
        "-size 3 -verb -ab1 -ver",
    };
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 4; j++)
            for (size_t k = 0; k < sizeof lines / sizeof *lines; k++)
                parse(parsers[i], letters[j], lines[k]);
}
