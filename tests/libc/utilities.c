// Diagnostics, accounts, limits, searches, patterns, and fortified calls that stay in bounds.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <error.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
static void show(const char *call, long result) { printf("%s = %ld (%d)\n", call, result, errno); }

int __printf_chk(int, const char *, ...);
int __sprintf_chk(char *, int, size_t, const char *, ...);
int __snprintf_chk(char *, size_t, int, size_t, const char *, ...);
char *__fgets_chk(char *, size_t, int, FILE *);
size_t __fread_chk(void *, size_t, size_t, size_t, FILE *);
ssize_t __pread_chk(int, void *, size_t, off_t, size_t);
long __fdelt_chk(long);

static void fortified(void) {
    char buffer[8];
    volatile size_t room = sizeof buffer;
    __printf_chk(1, "%d %s %.1f\n", 1, "two", 3.0);
    SHOW(__sprintf_chk(buffer, 1, room, "%d", 1234567)), puts(buffer);
    SHOW(__snprintf_chk(buffer, 4, 1, room, "%s", "truncated")), puts(buffer);
    puts(__builtin___strcat_chk(buffer, "more", room));
    puts(__builtin___memcpy_chk(buffer, "exactly", 8, room));
    FILE *file = tmpfile();
    fputs("line\nand the rest", file), rewind(file);
    fputs(__fgets_chk(buffer, room, 8, file), stdout);
    SHOW(__fread_chk(buffer, room, 2, 3, file)), puts(buffer);
    SHOW(__pread_chk(fileno(file), buffer, 4, 1, room)), puts(buffer);
    SHOW(__pread_chk(-1, buffer, 4, 1, room)), SHOW(__fdelt_chk(130));
}

static int compare(const void *a, const void *b) { return (long)a - (long)b; }
static int compare_ints(const void *a, const void *b) { return *(int *)a - *(int *)b; }
static void forget(void *key) {}

static void visit(const void *node, VISIT when, int depth) {
    if (when == postorder || when == leaf) printf("%ld%s ", *(long *)node, depth > 12 ? " (deep)" : "");
}

static void searches(void) {
    void *root = 0;
    for (long key = 0; key < 200; key++) tsearch((void *)(key < 100 ? key : key * 37 % 101), &root, compare);
    for (long key = 0; key < 90; key++) tdelete((void *)(key * 13 % 97), &root, compare);
    twalk(root, visit);
    SHOW(*(long *)tfind((void *)100, &root, compare)), SHOW(!tdelete((void *)13, &root, compare));
    tdestroy(root, forget);
    int numbers[4] = {5, 6};
    size_t count = 2;
    SHOW((int *)lsearch(&(int){7}, numbers, &count, sizeof(int), compare_ints) - numbers), SHOW(count);
    SHOW(!lfind(&(int){8}, numbers, &count, sizeof(int), compare_ints));
    char options[] = "size=3,ro,rox=1,size", *cursor = options, *value;
    while (*cursor) {
        int index = getsubopt(&cursor, (char *[]){"ro", "size", 0}, &value);
        printf("option %d %s\n", index, value ? value : "alone");
    }
}

static void machine(void) {
    struct passwd entry, *found;
    struct utsname names;
    struct rlimit limit;
    struct rusage usage;
    char buffer[1024];
    printf("%d %s %s\n", getpwnam("root")->pw_uid, getpwuid(0)->pw_name, getgrgid(0)->gr_name);
    printf("%d\n", !getpwnam("no such user"));
    printf("%d ", getpwuid_r(0, &entry, buffer, 4, &found));
    printf("%d ", getpwuid_r(0, &entry, buffer, sizeof buffer, &found)), puts(found->pw_dir);
    uname(&names), printf("%s %s\n", names.sysname, names.machine);
    getrlimit(RLIMIT_NOFILE, &limit), limit.rlim_cur = 100;
    SHOW(setrlimit(RLIMIT_NOFILE, &limit)), SHOW(sysconf(_SC_OPEN_MAX));
    SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){2, 1})), SHOW(getrlimit(99, &limit));
    SHOW(getrusage(RUSAGE_SELF, &usage)), SHOW(setuid(getuid())), SHOW(wait(0));
    SHOW(getauxval(AT_PAGESZ)), SHOW(getauxval(9999)), SHOW(sysconf(_SC_THREADS));
    void *frames[2];
    SHOW(backtrace(frames, 2)), SHOW(strchr(backtrace_symbols(frames, 2)[1], '[') != 0);
    printf("%d %d\n", !!dlsym(RTLD_DEFAULT, "printf"), !!dlerror());

    struct stat status;
    int file = creat("stamped", 0600);
    SHOW(futimens(file, (struct timespec[]){{5, 6}, {7, 8}}));
    SHOW(utimensat(AT_FDCWD, "stamped", (struct timespec[]){{0, UTIME_OMIT}, {9, 10}}, 0));
    fstat(file, &status), SHOW(status.st_atim.tv_nsec), SHOW(status.st_mtime);
    SHOW(utimes("stamped", (struct timeval[]){{1, 2}, {3, 4}}));
    SHOW(utimes("stamped", (struct timeval[]){{1, 1000000}, {3, 4}}));
    fstat(file, &status), SHOW(status.st_atime), SHOW(status.st_mtim.tv_nsec);
    write(file, "x", 1), fstat(file, &status), SHOW(status.st_mtime > 3);
}

static void paths(void) {
    const char *paths[] = {"", "/", "//", "///", "a", "a/", "/a", "//a", "a/b", "a//b//", "/a/b/c"};
    for (int i = 0; i < 11; i++) printf("[%s] [%s]\n", dirname(strdup(paths[i])), basename(strdup(paths[i])));
    const char *patterns[] = {"*", "*.c", "?*", "a*b*c", "*/*", "a/.*", "[a-c]*", "[!a]*", "[]x]", "[a-]",
                              "[[:upper:]]*", "\\*", "[x", "a?b", "a", ".*", "*[./]*", ""};
    const char *names[] = {"", "a", ".c", "x.c", "X.C", "a/b", "a/.c", "abxbc", "]", "-", "*", "[x", "\\*"};
    int flags[] = {0, FNM_PATHNAME, FNM_PERIOD, FNM_PATHNAME | FNM_PERIOD, FNM_CASEFOLD, FNM_NOESCAPE, FNM_LEADING_DIR};
    for (int p = 0; p < 18; p++, puts(""))
        for (int f = 0; f < 7; f++, putchar(' '))
            for (int n = 0; n < 13; n++) printf("%d", fnmatch(patterns[p], names[n], flags[f]));
}

static void last(void) { puts("exit handler"); }

int main(void) {
    setvbuf(stdout, 0, _IONBF, 0), dup2(1, 2);
    fortified(), searches(), machine(), paths();
    program_invocation_name = "long", program_invocation_short_name = "short";
    errno = ENOENT;
    warn("%d", 1), warnx("%s", "two"), warn(0), error(0, EPERM, "%x", 255), error(0, 0, "plain");
    atexit(last);
    errx(4, "the end");
}
