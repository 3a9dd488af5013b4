// What is left of `<wchar.h>` and `<wctype.h>`: classes by name, tokens, numbers and dates.

#include <time.h>
#include <wchar.h>
#include <wctype.h>

static const struct {
    const char *name;
    int (*holds)(wint_t);
} CLASSES[] = {
    {"alnum", iswalnum}, {"alpha", iswalpha}, {"blank", iswblank}, {"cntrl", iswcntrl},
    {"digit", iswdigit}, {"graph", iswgraph}, {"lower", iswlower}, {"print", iswprint},
    {"punct", iswpunct}, {"space", iswspace}, {"upper", iswupper}, {"xdigit", iswxdigit},
};

wctype_t wctype(const char *name) {
    for (size_t index = 0; index < COUNT(CLASSES); index++)
        if (strcmp(name, CLASSES[index].name) == 0) return index + 1;
    return 0;
}

int iswctype(wint_t character, wctype_t class) {
    return class && CLASSES[class - 1].holds(character);
}

size_t wcsxfrm(wchar_t *to, const wchar_t *from, size_t room) {
    size_t length = wcslen(from);
    if (length < room) wcscpy(to, from);
    return length;
}

wchar_t *wcstok(wchar_t *text, const wchar_t *separators, wchar_t **rest) {
    text = text ?: *rest;
    if (!text) return null_with(EINVAL);
    text += wcsspn(text, separators);
    *rest = wcspbrk(text, separators);
    if (*rest) *(*rest)++ = 0;
    return *text ? text : NULL;
}

// A new block with as much of the text as could belong to a number.
static char *numeral_in(const wchar_t *text) {
    size_t length = 0;
    while (iswspace(text[length])) length++;
    while (iswgraph(text[length])) length++;
    char *narrow = calloc(length + 1, 1);
    while (length--) narrow[length] = text[length];
    return narrow;
}

#define PARSE(parser, ...)                                                                         \
    char *narrow = numeral_in(text), *narrow_end = narrow;                                         \
    __auto_type number = parser(narrow, &narrow_end, ##__VA_ARGS__);                               \
    if (end) *end = (wchar_t *)text + (narrow_end - narrow);                                       \
    free(narrow);                                                                                  \
    return number;

long wcstol(const wchar_t *text, wchar_t **end, int base) { PARSE(strtol, base) }
long long wcstoll(const wchar_t *text, wchar_t **end, int base) { PARSE(strtoll, base) }
unsigned long wcstoul(const wchar_t *text, wchar_t **end, int base) { PARSE(strtoul, base) }
unsigned long long wcstoull(const wchar_t *text, wchar_t **end, int base) { PARSE(strtoull, base) }
float wcstof(const wchar_t *text, wchar_t **end) { PARSE(strtof) }
double wcstod(const wchar_t *text, wchar_t **end) { PARSE(strtod) }
long double wcstold(const wchar_t *text, wchar_t **end){PARSE(strtold)}

size_t wcsftime(wchar_t *to, size_t room, const wchar_t *format, const struct tm *date) {
    size_t size = wcslen(format) + 1;
    char *narrow_format = malloc(size + room), *narrow = narrow_format + size;
    if (wcstombs(narrow_format, format, size) == (size_t)-1)
        __forebode_unsupported("a format for `wcsftime` that is not ASCII");
    size_t length = strftime(narrow, room, narrow_format, date);
    if (length) mbstowcs(to, narrow, room);
    free(narrow_format);
    return length;
}
