// Wide characters on streams, and the `wprintf` family. The C locale encodes only ASCII.

#include <stdarg.h>
#include <wchar.h>

static int ascii(wint_t character) {
    if (character > 127) __forebode_unsupported("a character beyond ASCII on a wide stream");
    return character;
}

wint_t fgetwc(FILE *file) {
    int byte = getc(file);
    return byte == EOF ? WEOF : ascii(byte);
}

wint_t fputwc(wchar_t character, FILE *file) { return putc(ascii(character), file); }
wint_t putwc(wchar_t character, FILE *file) { return fputwc(character, file); }
wint_t putwchar(wchar_t character) { return fputwc(character, stdout); }
wint_t getwc(FILE *file) { return fgetwc(file); }
wint_t getwchar(void) { return fgetwc(stdin); }
wint_t ungetwc(wint_t character, FILE *file) {
    return character == WEOF ? WEOF : ungetc(ascii(character), file);
}

wchar_t *fgetws(wchar_t *line, int room, FILE *file) {
    char *narrow = room > 0 ? malloc(room) : NULL;
    bool has_read = narrow && fgets(narrow, room, file);
    for (int index = 0; has_read && (line[index] = ascii(narrow[index]));) index++;
    free(narrow);
    return has_read ? line : NULL;
}

// In one call, so that another thread's output does not come between.
static bool write_wide(const wchar_t *text, size_t length, FILE *file) {
    char *narrow = malloc(length + 1);
    for (size_t index = 0; index < length; index++) narrow[index] = ascii(text[index]);
    bool has_written = fwrite(narrow, 1, length, file) == length;
    free(narrow);
    return has_written;
}

int fputws(const wchar_t *text, FILE *file) {
    return write_wide(text, wcslen(text), file) ? 1 : -1;
}

typedef struct {
    wchar_t *characters;
    size_t length;
} Text;

static wchar_t *extend(Text *text, size_t count) {
    text->length += count;
    text->characters = realloc(text->characters, (text->length + 1) * sizeof(wchar_t));
    return text->characters + text->length - count;
}

typedef struct {
    char flags[8], size[3], conversion;
    int width, precision;
} Directive;

static void take_letters(const wchar_t **at, const wchar_t *letters, char *to, size_t room) {
    while (--room && **at && wcschr(letters, **at)) *to++ = *(*at)++;
}

static int take_number(const wchar_t **at, va_list *arguments) {
    if (**at == '*') return ++*at, va_arg(*arguments, int);
    int number = 0;
    while (**at >= '0' && **at <= '9') number = 10 * number + *(*at)++ - '0';
    return number;
}

static Directive take_directive(const wchar_t **at, va_list *arguments) {
    Directive directive = {.precision = -1};
    take_letters(at, L"-+ #0'", directive.flags, sizeof directive.flags);
    directive.width = take_number(at, arguments);
    if (**at == '.') ++*at, directive.precision = take_number(at, arguments);
    take_letters(at, L"hlLjzt", directive.size, sizeof directive.size);
    if (!**at || !wcschr(L"%diouxXaAeEfFgGcCsSp", **at))
        unsupported("in a wide format, the conversion", (char[]){'%', **at, 0});
    directive.conversion = *(*at)++;
    return directive;
}

static void add_field(Text *text, const Directive *directive, const wchar_t *field, size_t length) {
    size_t width = abs(directive->width) > length ? abs(directive->width) : length;
    bool is_left = directive->width < 0 || strchr(directive->flags, '-');
    wchar_t *room = wmemset(extend(text, width), ' ', width);
    wmemcpy(room + (is_left ? 0 : width - length), field, length);
}

static void add_as_printf(Text *text, const Directive *directive, va_list *arguments) {
    char format[24], *narrow, conversion = directive->conversion, size = *directive->size;
    sprintf(format, "%%%s*.*%s%c", directive->flags, directive->size, conversion);
#define SPELL(Type)                                                                                \
    asprintf(&narrow, format, directive->width, directive->precision, va_arg(*arguments, Type))
    int length = strchr("sp", conversion)         ? SPELL(void *)
                 : strchr("aAeEfFgG", conversion) ? size == 'L' ? SPELL(long double) : SPELL(double)
                 : size && size != 'h'            ? SPELL(long)
                                                  : SPELL(int);
    if (length < 0) __forebode_unsupported("a wide format that fails");
    wchar_t *room = extend(text, length);
    while (length--) room[length] = ascii(narrow[length]);
    free(narrow);
}

static Text format_wide(const wchar_t *at, va_list given) {
    Text text = {0};
    va_list arguments;
    va_copy(arguments, given);
    for (;;) {
        size_t plain = wcscspn(at, L"%");
        wmemcpy(extend(&text, plain), at, plain);
        at += plain;
        if (!*at++) break;
        Directive directive = take_directive(&at, &arguments);
        char conversion =
            *directive.size == 'l' ? toupper(directive.conversion) : directive.conversion;
        if (conversion == '%') {
            *extend(&text, 1) = '%';
        } else if (conversion == 'C') {
            add_field(&text, &directive, &(wchar_t){va_arg(arguments, wint_t)}, 1);
        } else if (conversion == 'S') {
            const wchar_t *string = va_arg(arguments, wchar_t *) ?: L"(null)";
            add_field(&text, &directive, string, wcsnlen(string, (unsigned)directive.precision));
        } else {
            add_as_printf(&text, &directive, &arguments);
        }
    }
    va_end(arguments);
    return text;
}

int vswprintf(wchar_t *to, size_t room, const wchar_t *format, va_list arguments) {
    if (room == 0) return -1;
    Text text = format_wide(format, arguments);
    bool fits = text.length < room;
    *wmempcpy(to, text.characters, fits ? text.length : room - 1) = 0;
    free(text.characters);
    return fits ? text.length : -1;
}

int vfwprintf(FILE *file, const wchar_t *format, va_list arguments) {
    Text text = format_wide(format, arguments);
    bool has_written = write_wide(text.characters, text.length, file);
    free(text.characters);
    return has_written ? text.length : -1;
}

int vwprintf(const wchar_t *format, va_list arguments) {
    return vfwprintf(stdout, format, arguments);
}

#define WITH_ARGUMENTS(call)                                                                       \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    int length = call;                                                                             \
    va_end(arguments);                                                                             \
    return length;

int swprintf(wchar_t *to, size_t room, const wchar_t *format, ...) {
    WITH_ARGUMENTS(vswprintf(to, room, format, arguments))
}
int fwprintf(FILE *file, const wchar_t *format, ...) {
    WITH_ARGUMENTS(vfwprintf(file, format, arguments))
}
int wprintf(const wchar_t *format, ...) { WITH_ARGUMENTS(vfwprintf(stdout, format, arguments)) }
