// Dates from text, locales as objects, encodings, wide formats and version numbers.
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

static void read_date(const char *text, const char *format) {
    struct tm date = {0};
    const char *rest = strptime(text, format, &date);
    if (!rest) return (void)printf("%s: no\n", text);
    printf("%s: %d-%d-%d %d:%d:%d %d %d %ld '%s'\n", text, date.tm_year, date.tm_mon, date.tm_mday,
           date.tm_hour, date.tm_min, date.tm_sec, date.tm_wday, date.tm_yday, date.tm_gmtoff,
           rest);
}

static void dates(void) {
    setenv("TZ", "UTC", 1);
    tzset();
    printf("%ld %d %s\n", timezone, daylight, tzname[0]);
    read_date("2024-02-29T23:59:60+05:30!", "%FT%T%z");
    read_date("tue, 7 SEPTEMBER 99 12:05 am", "%a, %e %B %y %I:%M %p");
    read_date("Sun Jan  5 01:02:03 2025", "%c");
    read_date("20250311", "%Y%m%d");
    read_date("2023 200", "%Y %j");
    read_date("2023 10 3", "%Y %U %w");
    read_date("2023 10 7", "%Y %W %u");
    read_date("19 05 1pm -0100 CET x", "%C %y %l%p %z %Z");
    read_date("1700000000", "%s");
    read_date("2024-13-01", "%F");
    read_date("12", "%H:%M");
    read_date("5%", "%-d%%");
}

static void convert(const char *to, const char *from, char *text, size_t left, size_t room) {
    char bytes[32], *end = bytes;
    iconv_t conversion = iconv_open(to, from);
    int error = iconv(conversion, &text, &left, &end, &room) == (size_t)-1 ? errno : 0;
    for (char *at = bytes; at < end; at++) printf("%02x", *at & 0xff);
    printf(" %s to %s: %d, %zu left\n", from, to, error, left);
    iconv_close(conversion);
}

static void encodings(void) {
    const char *names[] = {"UTF-16LE", "utf-16be",   "UTF-32LE", "UCS-4",
                           "UCS-2",    "ISO-8859-1", "ASCII",    "UTF8"};
    for (int index = 0; index < 8; index++) convert(names[index], "UTF-8", "aé€😀", 10, 32);
    convert("UTF-8", "UTF-16LE", "\x3d\xd8\x00\xde\x3d\xd8", 6, 32);
    convert("UTF-8", "LATIN1", "\xe9\xe9", 2, 3);
    convert("UTF-16LE", "UTF-8", "a\xe2\x82", 3, 32);
    convert("UTF-16LE", "UTF-8", "a\xc0\x80", 3, 32);
}

static void wide_text(void) {
    wchar_t text[64], *rest;
    int length = swprintf(text, 64, L"%5d|%-4ls|%.2s|%lc|%*.1f|%#lx|%%", -3, L"ab", "xyz", L'q', 6,
                          2.25, 1L << 40);
    printf("%d %ls\n", length, text);
    printf("%d\n", swprintf(text, 3, L"%d", 12345));
    printf("%d %x\n", swprintf(text, 9, L"€%ls", L"é"), text[1]);
    long number = wcstol(L" -0x1fz", &rest, 0);
    printf("%ld %ls %g\n", number, rest, wcstod(L"1.5e3", NULL));
    wcscpy(text, L",a,,bc");
    for (wchar_t *word = wcstok(text, L",", &rest); word; word = wcstok(NULL, L",", &rest))
        printf("%ls\n", word);
    printf("%d %d %d\n", !!iswctype(L'a', wctype("lower")), !!iswctype(L'a', wctype("digit")),
           !wctype("none"));
    printf("%zu ", wcsftime(text, 64, L"%Y-%b", &(struct tm){.tm_year = 100}));
    printf("%ls\n", text);

    FILE *file = fopen("wide", "w");
    fwprintf(file, L"%d\n", 12), fputws(L"ab", file), fputwc(L'c', file), fclose(file);
    file = fopen("wide", "r");
    ungetwc(fgetwc(file), file);
    while (fgetws(text, 64, file)) printf("[%ls]", text);
    printf("%d\n", fgetwc(file) == WEOF);
}

int main(void) {
    dates();
    encodings();
    wide_text();

    locale_t own = newlocale(LC_NUMERIC_MASK, "C", duplocale(LC_GLOBAL_LOCALE)),
             before = uselocale(own);
    printf("%d %d %g %d\n", before == LC_GLOBAL_LOCALE, uselocale(0) == own,
           strtod_l("2.5", NULL, own), !!isalpha_l('a', own));
    freelocale(uselocale(before));

    const char *versions[] = {"000", "00", "01", "010", "09", "0",    "1",   "9",
                              "10",  "1a", "a1", "a01", "a",  "1.10", "1.9", "0a"};
    for (int one = 0; one < 16; one++, puts(""))
        for (int other = 0; other < 16; other++) {
            int order = strverscmp(versions[one], versions[other]);
            putchar(order < 0 ? '<' : order > 0 ? '>' : '=');
        }
}
