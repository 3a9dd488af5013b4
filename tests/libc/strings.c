// <string.h> and <ctype.h>.
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof array / sizeof *array)

// Not constant, so that the compiler leaves the calls in.
const char *words[] = {"", "a", "abc", "abd", "ABC", "abcabc", "cab", "\xff"};

static int sign(int number) {
    return (number > 0) - (number < 0);
}

static long offset(const void *found, const void *start) {
    return found ? (const char *)found - (const char *)start : -1;
}

static void compare_and_search(const char *a, const char *b) {
    size_t length = strlen(a), shorter = strnlen(b, length);
    printf("%d %d %d %d %d |", sign(strcmp(a, b)), sign(strncmp(a, b, 2)), sign(strcasecmp(a, b)),
           sign(strncasecmp(a, b, 2)), sign(memcmp(a, b, shorter)));
    printf(" %zu %zu %ld |", strspn(a, b), strcspn(a, b), offset(strpbrk(a, b), a));
    printf(" %ld %ld %ld |", offset(strstr(a, b), a), offset(strcasestr(a, b), a),
           offset(memmem(a, length, b, strlen(b)), a));
    printf(" %ld %ld %ld %ld %ld\n", offset(strchr(a, *b), a), offset(strrchr(a, *b), a),
           offset(strchrnul(a, *b), a), offset(memchr(a, *b, length), a),
           offset(memrchr(a, *b, length), a));
}

static char buffer[12];

static void show(const void *result) {
    for (size_t i = 0; i < sizeof buffer; i++)
        putchar(buffer[i] ? buffer[i] : '0');
    printf(" %ld\n", offset(result, buffer));
    memcpy(buffer, "ABCDE\0GHIJKL", sizeof buffer);
}

static void copy(const char *word, size_t size) {
    show(strcpy(buffer, word));
    show(stpcpy(buffer, word));
    show(strncpy(buffer, word, size));
    show(stpncpy(buffer, word, size));
    show(strcat(buffer, word));
    show(strncat(buffer, word, size));
    show(memmove(buffer + 1, buffer, size));
    show(memmove(buffer, buffer + 1, size));
    show(mempcpy(buffer, word, strlen(word)));
    show(memccpy(buffer, word, 'b', strlen(word)));
    show(memset(buffer, *word, size));
    char *whole = strdup(word), *part = strndup(word, size);
    printf("%s %s\n", whole, part);
    free(whole);
    free(part);
}

static void tokens(void) {
    char first[] = ",a,,b c,", second[] = ",a,,b c,", third[] = ",a,,b c,", *rest;
    for (char *token = strtok(first, ", "); token; token = strtok(NULL, ", "))
        printf("[%s]", token);
    for (char *token = strtok_r(second, ",", &rest); token; token = strtok_r(NULL, ",", &rest))
        printf("(%s)", token);
    for (rest = third; rest;)
        printf("<%s>", strsep(&rest, ","));
    putchar('\n');
}

static void characters(void) {
    int (*classes[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph,
                             islower, isprint, ispunct, isspace, isupper, isxdigit};
    for (int c = EOF; c < 256; c++) {
        for (size_t i = 0; i < COUNT(classes); i++)
            putchar(classes[i](c) ? '1' : '0');
        printf(" %d %d %d %d %d\n", isalnum(c), ispunct(c), isspace(c), tolower(c), toupper(c));
    }
}

int main(void) {
    for (size_t i = 0; i < COUNT(words); i++)
        for (size_t j = 0; j < COUNT(words); j++)
            compare_and_search(words[i], words[j]);
    for (size_t i = 0; i < 6; i++)
        copy(words[i], 5 - i);
    tokens();
    characters();
    char message[64];
    printf("%s; %s; %s\n", strerror(0), strerror(EINVAL), strerror(-3));
    puts(strerror_r(ETIMEDOUT, message, sizeof message));
}
