// The first letter of argv[0] picks a function, and argv[1] is its format. argv[2] is the text to
// scan, or the bytes of the values to format.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static char out[256];

static union {
    char text[128];
    long words[4];
    double real;
    long double wide;
    struct tm date;
} in;

static int through_list(const char *format, ...) {
    va_list list;
    va_start(list, format);
    int length = vsnprintf(out, sizeof out, format, list);
    va_end(list);
    return length;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 0;
    const char *format = argv[1];
    strncpy(in.text, argv[2], sizeof in.text - 1);
    switch (argv[0][0]) {
    case 'p':
        return printf(format, in.words[0], in.text, in.real, in.wide, in.words[1], out);
    case 'v':
        return through_list(format, in.words[0], in.text, in.real, in.wide, in.words[1], out);
    case 's':
        return sscanf(argv[2], format, out, out, out, out, out, out, out, out);
    case 't':
        in.date.tm_zone = argv[2];
        return strftime(out, sizeof out, format, &in.date);
    }
}
