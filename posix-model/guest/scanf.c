// The scanf family. It collects the characters of a field and leaves their value to `strtol` and
// `strtod`, so that symbolic digits give a symbolic number.

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

// Not from <stdio.h>, which would rename the functions that this file defines.
typedef struct FILE FILE;
extern FILE *stdin;
int getc(FILE *file);
int ungetc(int character, FILE *file);
void flockfile(FILE *file);
void funlockfile(FILE *file);
void *realloc(void *block, size_t size);
void free(void *block);
void *memcpy(void *to, const void *from, size_t size);
char *strchr(const char *string, int character);
int isspace(int character);
int isxdigit(int character);
int tolower(int character);
long strtol(const char *string, char **end, int base);
unsigned long strtoul(const char *string, char **end, int base);
float strtof(const char *string, char **end);
double strtod(const char *string, char **end);
long double strtold(const char *string, char **end);

#define WEAK __attribute__((weak))
#define UNLIMITED ((size_t)-1)

enum { EOF = -1, UNREAD = -2 };
enum result { MATCHED, MISMATCH, ENDED };
enum length { CHAR, SHORT, INT, LONG, LONG_LONG };

struct scanner {
    // Only one of the two is set.
    FILE *file;
    const unsigned char *string;
    // The character that has been looked at but not consumed.
    int ahead;
    size_t consumed;
    // The field so far, and how many more characters it may take.
    char *field;
    size_t field_length, field_capacity, width;
};

struct directive {
    // Of the argument, counted from one, or zero for the next.
    size_t position;
    bool is_suppressed, allocates;
    size_t width;
    enum length length;
    char conversion;
    // What stands between the brackets of `%[`.
    const unsigned char *set, *set_end;
};

static bool is_digit(int character, int base) {
    return base == 16 ? isxdigit(character) : (unsigned)(character - '0') < (unsigned)base;
}

static int peek(struct scanner *in) {
    if (in->ahead == UNREAD)
        in->ahead = in->file ? getc(in->file) : *in->string ? *in->string++ : EOF;
    return in->ahead;
}

static void skip(struct scanner *in) {
    in->ahead = UNREAD;
    in->consumed++;
}

static void skip_space(struct scanner *in) {
    while (isspace(peek(in)))
        skip(in);
}

// The next character of the field.
static int next(struct scanner *in) {
    return in->width > 0 ? peek(in) : EOF;
}

static void take(struct scanner *in) {
    if (in->field_length + 1 >= in->field_capacity)
        in->field = realloc(in->field, in->field_capacity = 2 * in->field_capacity + 32);
    in->field[in->field_length++] = in->ahead;
    in->field[in->field_length] = '\0';
    in->width--;
    skip(in);
}

// Takes a character if it is the wanted one, in either case.
static bool take_if(struct scanner *in, char wanted) {
    if (tolower(next(in)) != wanted)
        return false;
    take(in);
    return true;
}

static bool take_word(struct scanner *in, const char *word) {
    while (*word && take_if(in, *word))
        word++;
    return *word == '\0';
}

static void take_sign(struct scanner *in) {
    if (!take_if(in, '-'))
        take_if(in, '+');
}

static bool take_digits(struct scanner *in, int base) {
    size_t before = in->field_length;
    while (is_digit(next(in), base))
        take(in);
    return in->field_length > before;
}

static void store_integer(void *to, enum length length, unsigned long value) {
    if (length == CHAR)
        *(char *)to = value;
    else if (length == SHORT)
        *(short *)to = value;
    else if (length == INT)
        *(int *)to = value;
    else
        *(long *)to = value;
}

// A base of zero is taken from the prefix.
static bool scan_integer(struct scanner *in, void *to, enum length length, int base,
                         bool is_signed) {
    take_sign(in);
    bool has_zero = (base == 0 || base == 16) && take_if(in, '0');
    if (has_zero && take_if(in, 'x'))
        base = 16;
    else if (base == 0)
        base = has_zero ? 8 : 10;
    if (!take_digits(in, base) && !has_zero)
        return false;
    if (to && is_signed)
        store_integer(to, length, strtol(in->field, NULL, base));
    else if (to)
        store_integer(to, length, strtoul(in->field, NULL, base));
    return true;
}

static bool scan_pointer(struct scanner *in, void **to) {
    if (next(in) != '(')
        return scan_integer(in, to, LONG, 16, false);
    bool is_null = take_word(in, "(nil)");
    if (is_null && to)
        *to = NULL;
    return is_null;
}

static bool take_float(struct scanner *in) {
    take_sign(in);
    if (take_if(in, 'n'))
        return take_word(in, "an");
    if (take_if(in, 'i'))
        return take_word(in, "nf") && (!take_if(in, 'i') || take_word(in, "nity"));
    bool has_digits = take_if(in, '0');
    int base = has_digits && take_if(in, 'x') ? 16 : 10;
    has_digits = take_digits(in, base) || (has_digits && base == 10);
    if (take_if(in, '.'))
        has_digits |= take_digits(in, base);
    if (has_digits && take_if(in, base == 16 ? 'p' : 'e')) {
        take_sign(in);
        take_digits(in, 10);
    }
    return has_digits;
}

static bool scan_float(struct scanner *in, void *to, enum length length) {
    if (!take_float(in))
        return false;
    if (to && length == LONG_LONG)
        *(long double *)to = strtold(in->field, NULL);
    else if (to && length == LONG)
        *(double *)to = strtod(in->field, NULL);
    else if (to)
        *(float *)to = strtof(in->field, NULL);
    return true;
}

static bool is_in_set(const struct directive *directive, int character) {
    bool is_negated = *directive->set == '^';
    const unsigned char *first = directive->set + is_negated;
    for (const unsigned char *at = first; at < directive->set_end; at++) {
        bool is_range = *at == '-' && at > first && at + 1 < directive->set_end && at[-1] <= at[1];
        if (is_range ? at[-1] <= character && character <= at[1] : character == *at)
            return !is_negated;
    }
    return is_negated;
}

static bool belongs_to_text(const struct directive *directive, int character) {
    if (directive->conversion == '[')
        return is_in_set(directive, character);
    return directive->conversion == 'c' || !isspace(character);
}

static bool scan_text(struct scanner *in, void *to, const struct directive *directive) {
    while (next(in) != EOF && belongs_to_text(directive, next(in)))
        take(in);
    if (in->field_length == 0 || !to)
        return in->field_length > 0;
    size_t count = in->field_length + (directive->conversion != 'c');
    bool is_wide = directive->length >= LONG;
    if (directive->allocates)
        to = *(void **)to = realloc(NULL, is_wide ? count * sizeof(wchar_t) : count);
    if (!is_wide)
        memcpy(to, in->field, count);
    for (size_t i = 0; is_wide && i < count; i++)
        ((wchar_t *)to)[i] = (unsigned char)in->field[i];
    return true;
}

static bool scan_field(struct scanner *in, void *to, const struct directive *directive) {
    switch (directive->conversion) {
    case 'd':
        return scan_integer(in, to, directive->length, 10, true);
    case 'i':
        return scan_integer(in, to, directive->length, 0, true);
    case 'u':
        return scan_integer(in, to, directive->length, 10, false);
    case 'o':
        return scan_integer(in, to, directive->length, 8, false);
    case 'x':
    case 'X':
        return scan_integer(in, to, directive->length, 16, false);
    case 'p':
        return scan_pointer(in, to);
    case 'c':
    case 's':
    case '[':
        return scan_text(in, to, directive);
    default:
        return strchr("aAeEfFgG", directive->conversion) && scan_float(in, to, directive->length);
    }
}

static enum result match(struct scanner *in, int character) {
    if (peek(in) != character)
        return peek(in) == EOF ? ENDED : MISMATCH;
    skip(in);
    return MATCHED;
}

static enum result convert(struct scanner *in, void *to, const struct directive *directive) {
    if (directive->conversion == 'n') {
        if (to)
            store_integer(to, directive->length, in->consumed);
        return MATCHED;
    }
    if (directive->conversion != 'c' && directive->conversion != '[')
        skip_space(in);
    if (directive->conversion == '%')
        return match(in, '%');
    if (peek(in) == EOF)
        return ENDED;
    in->field_length = 0;
    in->width = directive->width ? directive->width : directive->conversion == 'c' ? 1 : UNLIMITED;
    return scan_field(in, to, directive) ? MATCHED : MISMATCH;
}

static bool parse_character(const unsigned char **format, char wanted) {
    bool is_there = **format == wanted;
    *format += is_there;
    return is_there;
}

static size_t parse_number(const unsigned char **format) {
    size_t number = 0;
    while (is_digit(**format, 10))
        number = 10 * number + (*(*format)++ - '0');
    return number;
}

static enum length parse_length(const unsigned char **format) {
    if (parse_character(format, 'h'))
        return parse_character(format, 'h') ? CHAR : SHORT;
    if (parse_character(format, 'l'))
        return parse_character(format, 'l') ? LONG_LONG : LONG;
    if (parse_character(format, 'L') || parse_character(format, 'q'))
        return LONG_LONG;
    if (parse_character(format, 'j') || parse_character(format, 'z') ||
        parse_character(format, 't'))
        return LONG;
    return INT;
}

// Reads what follows a `%`, and returns the rest of the format, or null if it ends too soon.
static const unsigned char *parse_directive(const unsigned char *format,
                                            struct directive *directive) {
    const unsigned char *after_position = format;
    directive->position = parse_number(&after_position);
    if (parse_character(&after_position, '$'))
        format = after_position;
    else
        directive->position = 0;
    directive->is_suppressed = parse_character(&format, '*');
    parse_character(&format, '\'');
    directive->width = parse_number(&format);
    directive->allocates = parse_character(&format, 'm');
    directive->length = parse_length(&format);
    directive->conversion = *format;
    if (*format == '[') {
        directive->set = ++format;
        parse_character(&format, '^');
        parse_character(&format, ']');
        while (*format && *format != ']')
            format++;
        directive->set_end = format;
    }
    return *format ? format + 1 : NULL;
}

static void *argument_at(va_list arguments, size_t position) {
    va_list rest;
    va_copy(rest, arguments);
    void *argument = NULL;
    while (position-- > 0)
        argument = va_arg(rest, void *);
    va_end(rest);
    return argument;
}

static int scan(struct scanner *in, const unsigned char *format, va_list arguments) {
    int assigned = 0;
    enum result result = MATCHED;
    while (result == MATCHED && *format) {
        struct directive directive;
        int character = *format++;
        if (isspace(character)) {
            skip_space(in);
        } else if (character != '%') {
            result = match(in, character);
        } else if ((format = parse_directive(format, &directive))) {
            void *to = NULL;
            if (!directive.is_suppressed && directive.conversion != '%')
                to = directive.position ? argument_at(arguments, directive.position)
                                        : va_arg(arguments, void *);
            result = convert(in, to, &directive);
            assigned += result == MATCHED && to && directive.conversion != 'n';
        } else {
            result = MISMATCH;
        }
    }
    free(in->field);
    return result == ENDED && assigned == 0 ? EOF : assigned;
}

static int scan_string(const char *string, const char *format, va_list arguments) {
    struct scanner in = {.string = (const unsigned char *)string, .ahead = UNREAD};
    return scan(&in, (const unsigned char *)format, arguments);
}

static int scan_file(FILE *file, const char *format, va_list arguments) {
    struct scanner in = {.file = file, .ahead = UNREAD};
    flockfile(file);
    int assigned = scan(&in, (const unsigned char *)format, arguments);
    if (in.ahead >= 0)
        ungetc(in.ahead, file);
    funlockfile(file);
    return assigned;
}

#define SCAN_VARIADIC(scan, source)                                                                \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    int assigned = scan(source, format, arguments);                                                \
    va_end(arguments);                                                                             \
    return assigned

// glibc's headers choose a prefix by the language standard.
#define DEFINE_FAMILY(prefix)                                                                      \
    WEAK int prefix##scanf(const char *format, ...) {                                              \
        SCAN_VARIADIC(scan_file, stdin);                                                           \
    }                                                                                              \
    WEAK int prefix##fscanf(FILE *file, const char *format, ...) {                                 \
        SCAN_VARIADIC(scan_file, file);                                                            \
    }                                                                                              \
    WEAK int prefix##sscanf(const char *string, const char *format, ...) {                         \
        SCAN_VARIADIC(scan_string, string);                                                        \
    }                                                                                              \
    WEAK int prefix##vscanf(const char *format, va_list arguments) {                               \
        return scan_file(stdin, format, arguments);                                                \
    }                                                                                              \
    WEAK int prefix##vfscanf(FILE *file, const char *format, va_list arguments) {                  \
        return scan_file(file, format, arguments);                                                 \
    }                                                                                              \
    WEAK int prefix##vsscanf(const char *string, const char *format, va_list arguments) {          \
        return scan_string(string, format, arguments);                                             \
    }

DEFINE_FAMILY()
DEFINE_FAMILY(__isoc99_)
DEFINE_FAMILY(__isoc23_)
