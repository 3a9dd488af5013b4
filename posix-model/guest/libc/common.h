// Comes before each file of this folder, and before the regular expressions.

#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

// Ends the run with "`what` is not modelled".
_Noreturn void __forebode_unsupported(const char *what);

// The same for a kind of thing and its name.
static _Noreturn void unsupported(const char *kind, const char *name) {
    char what[256];
    snprintf(what, sizeof what, "%s `%s`", kind, name);
    __forebode_unsupported(what);
}

static int fail_with(int error) {
    errno = error;
    return -1;
}

static void *null_with(int error) {
    errno = error;
    return NULL;
}

// Gives a function a second name, whatever type the headers give that.
#define SAME_AS(name, original) extern __typeof__(name) name __attribute__((alias(#original)));
