// Wide strings, and conversions in the C locale.
#define _GNU_SOURCE
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
static void show(const char *call, long result) { printf("%s = %ld (%d)\n", call, result, errno); }

int main(void) {
    wchar_t text[16], *volatile hello = L"hello, world", character = 0;
    const wchar_t *wide = hello;
    const char *narrow = "abc\xe9";
    char bytes[16] = "";
    mbstate_t state = {0};
    SHOW(wcslen(hello)), SHOW(wcsnlen(hello, 3));
    SHOW(wcscmp(hello, L"help") < 0), SHOW(wcsncmp(hello, L"help", 3));
    SHOW(wcscasecmp(hello, L"HELLO, World")), SHOW(wmemcmp(hello, L"hello, a", 8) > 0);
    SHOW(wcschr(hello, 'o') - hello), SHOW(wcsrchr(hello, 'o') - hello), SHOW(!wcschr(hello, 'z'));
    SHOW(wcschr(hello, 0) - hello), SHOW(wmemchr(hello, 'w', 12) - hello), SHOW(!wmemchr(hello, 'w', 5));
    SHOW(wcsstr(hello, L"wor") - hello), SHOW(wcsspn(hello, L"hel")), SHOW(wcscspn(hello, L" ,"));
    SHOW(wcspbrk(hello, L"rw") - hello), SHOW(!wcspbrk(hello, L"z"));
    wmemset(text, '-', 16);
    SHOW(wcpncpy(text, L"ab", 4) - text), SHOW(text[3] + text[4]);
    printf("%ls\n", wcsncat(wcscat(text, L"cd"), hello, 3));
    printf("%ls\n", wmemmove(wcscpy(text, hello) + 1, text, 5));
    printf("%ls\n", wcsdup(hello));

    SHOW(MB_CUR_MAX), SHOW(mbsinit(&state)), SHOW(btowc(0xe9) == WEOF), SHOW(wctob(character + 'a'));
    SHOW(mbrtowc(&character, narrow, 4, &state)), SHOW(character);
    SHOW(mbrtowc(&character, narrow + 3, 1, &state)), SHOW(mbrtowc(0, "", 1, &state));
    SHOW(mbrlen(narrow, 0, &state)), SHOW(mblen(narrow, 2)), SHOW(mbtowc(0, 0, 0));
    SHOW(wcrtomb(bytes, 'x', &state)), SHOW(wctomb(bytes, 0x3b1));
    SHOW(mbstowcs(0, "four", 0)), SHOW(mbstowcs(text, "four", 2)), SHOW(mbstowcs(text, narrow, 9));
    SHOW(wcstombs(bytes, hello, 16)), puts(bytes);
    SHOW(mbsrtowcs(text, &narrow, 9, &state)), SHOW(*narrow);
    SHOW(wcsnrtombs(bytes, &wide, 3, 16, &state)), SHOW(wide - hello);
    SHOW(wcsrtombs(bytes, &wide, 16, &state)), SHOW(!wide);
    SHOW(wcwidth('a')), SHOW(wcwidth(0)), SHOW(wcwidth('\n')), SHOW(wcswidth(hello, 5));
    SHOW(!!iswalpha('a')), SHOW(!!iswspace(0x100 + ' ')), SHOW(towupper('a')), SHOW(towlower(0xc9));
    struct lconv *conventions = localeconv();
    printf("[%s] [%s] %d %s\n", conventions->decimal_point, conventions->thousands_sep,
           conventions->frac_digits, nl_langinfo(CODESET));
}
