// Preloaded into every process of a command, to note how each was started and how it ended.
// A note is a list of strings: the time, the process, its parent, its executable, its working
// directory, the number of its arguments, those, and its environment.
#define _GNU_SOURCE
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static char note_path[PATH_MAX];
static pid_t noted_process;

static void note_status(int status, void *unused) {
    (void)unused;
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s.status", note_path);
    // A forked child inherits this handler.
    FILE *file = getpid() == noted_process ? fopen(path, "we") : NULL;
    if (file) {
        fprintf(file, "%d", status & 255);
        fclose(file);
    }
}

__attribute__((constructor)) static void note_start(int count, char **arguments, char **variables) {
    const char *folder = getenv("FOREBODE_NOTES");
    char executable[PATH_MAX] = "", directory[PATH_MAX];
    if (!folder || readlink("/proc/self/exe", executable, sizeof executable - 1) < 0 ||
        !getcwd(directory, sizeof directory))
        return;
    snprintf(note_path, sizeof note_path, "%s/XXXXXX", folder);
    FILE *file = fdopen(mkstemp(note_path), "w");
    if (!file)
        return;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    noted_process = getpid();
    fprintf(file, "%lld%c%d%c%d%c%s%c%s%c%d%c", now.tv_sec * 1000000000LL + now.tv_nsec, 0,
            noted_process, 0, getppid(), 0, executable, 0, directory, 0, count, 0);
    for (int index = 0; index < count; index++)
        fprintf(file, "%s%c", arguments[index], 0);
    for (char **variable = variables; *variable; variable++)
        fprintf(file, "%s%c", *variable, 0);
    fclose(file);
    on_exit(note_status, NULL);
}
