// Locales as objects. The only one is C, so the functions that take one are the plain ones.

#include <langinfo.h>
#include <locale.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

// As in glibc, it is static, and copying or freeing it does nothing. Macros read its tables.
static struct __locale_struct c_locale;
static _Thread_local locale_t current = LC_GLOBAL_LOCALE;

__attribute__((constructor(1))) static void find_tables(void) {
    c_locale.__ctype_b = *__ctype_b_loc();
    c_locale.__ctype_tolower = *__ctype_tolower_loc();
    c_locale.__ctype_toupper = *__ctype_toupper_loc();
}

locale_t newlocale(int categories, const char *name, locale_t base) {
    if (categories == 1 << LC_ALL) categories = LC_ALL_MASK;
    if (!name || categories & ~LC_ALL_MASK) return null_with(EINVAL);
    // This changes nothing, and ends the run if the name is that of another locale.
    for (int category = 0; category <= LC_IDENTIFICATION; category++)
        if (categories >> category & 1)
            setlocale(category <= LC_MESSAGES ? category : LC_CTYPE, name);
    return &c_locale;
}

locale_t duplocale(locale_t locale) { return &c_locale; }
void freelocale(locale_t locale) {}

locale_t uselocale(locale_t next) {
    locale_t previous = current;
    if (next) current = next;
    return previous;
}

// libstdc++'s headers call this one.
locale_t __uselocale(locale_t next) { return uselocale(next); }

double strtod_l(const char *text, char **end, locale_t locale) { return strtod(text, end); }
float strtof_l(const char *text, char **end, locale_t locale) { return strtof(text, end); }
long double strtold_l(const char *text, char **end, locale_t locale) { return strtold(text, end); }
int strcoll_l(const char *one, const char *other, locale_t locale) { return strcoll(one, other); }
int strcasecmp_l(const char *one, const char *other, locale_t locale) {
    return strcasecmp(one, other);
}
char *strerror_l(int error, locale_t locale) { return strerror(error); }
char *nl_langinfo_l(nl_item item, locale_t locale) { return nl_langinfo(item); }
wint_t towlower_l(wint_t character, locale_t locale) { return towlower(character); }
wint_t towupper_l(wint_t character, locale_t locale) { return towupper(character); }

int strncasecmp_l(const char *one, const char *other, size_t size, locale_t locale) {
    return strncasecmp(one, other, size);
}

size_t strxfrm_l(char *to, const char *from, size_t room, locale_t locale) {
    return strxfrm(to, from, room);
}

size_t strftime_l(char *to, size_t room, const char *format, const struct tm *date,
                  locale_t locale) {
    return strftime(to, room, format, date);
}
