// Usage: driver PROGRAM RANDOM_RUNS LOCKSTEP_RUNS
// Runs one program of a batch in child processes, each under other delays. Prints the first outcome
// and, if there is one, the first that differs from it, each on a line.
#define _GNU_SOURCE
#include "delays.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#if __has_feature(address_sanitizer)
#include <sanitizer/allocator_interface.h>
#include <sanitizer/lsan_interface.h>
#endif

// Both limits go by what the child does and not by the clock, so a busy machine causes no hang.
enum { CPU_LIMIT_NS = 200000000, IDLE_POLLS = 3, POLL_NS = 5000000, OUTCOME_SIZE = 512 };

extern int (*const programs[])(void);

// A thread that spins has points without end.
enum { MAX_POINTS = 40 };

static struct {
    struct plan plan;
    // From then on the child does not hang, though it may search long for leaks.
    volatile int has_returned;
    // One more than the size of the heap when it was last searched for leaks, or 0.
    size_t searched_bytes;
    int has_searched;
} *shared;

static void fail(const char *what) {
    perror(what);
    _exit(2);
}

static void be_child(int program, int out, int err) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    int status = programs[program]();
    fflush(stdout);
    shared->has_returned = 1;
#if __has_feature(address_sanitizer)
    // The search costs more than the run, so a heap of the same size is taken to leak the same.
    size_t bytes = __sanitizer_get_current_allocated_bytes() + 1;
    shared->has_searched = bytes != shared->searched_bytes;
    shared->searched_bytes = bytes;
    if (shared->has_searched) __lsan_do_recoverable_leak_check();
#endif
    _exit(status);
}

static int all_threads_sleep(pid_t child) {
    char path[320], state;
    snprintf(path, sizeof path, "/proc/%d/task", child);
    DIR *tasks = opendir(path);
    if (!tasks) fail(path);
    int all_sleep = 1;
    for (struct dirent *task; all_sleep && (task = readdir(tasks));) {
        if (task->d_name[0] == '.') continue;
        snprintf(path, sizeof path, "/proc/%d/task/%s/stat", child, task->d_name);
        FILE *stat = fopen(path, "r");
        all_sleep = stat && fscanf(stat, "%*d %*s %c", &state) == 1 && state == 'S';
        if (stat) fclose(stat);
    }
    closedir(tasks);
    return all_sleep;
}

static long cpu_time(pid_t child) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(child, &clock) || clock_gettime(clock, &used)) return 0;
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

// Returns the kind of hang, or null if the child has ended by itself.
static const char *await_child(pid_t child, const sigset_t *ended, int *status) {
    long before = -1;
    for (int idle = 0; waitpid(child, status, WNOHANG) == 0;) {
        if (sigtimedwait(ended, NULL, &(struct timespec){.tv_nsec = POLL_NS}) > 0) continue;
        if (shared->has_returned) continue;
        long used = cpu_time(child);
        idle = used == before && all_threads_sleep(child) ? idle + 1 : 0;
        before = used;
        if (idle < IDLE_POLLS && used < CPU_LIMIT_NS) continue;
        kill(child, SIGKILL);
        waitpid(child, status, 0);
        return idle < IDLE_POLLS ? "endless loop" : "deadlock";
    }
    return NULL;
}

static void take_text(int file, char *text, size_t size) {
    ssize_t length = pread(file, text, size - 1, 0);
    if (length < 0) fail("pread");
    text[length] = 0;
    for (ssize_t i = 0; i < length; i++)
        if (text[i] < ' ') text[i] = '|';
    close(file);
}

static void run_once(int program, struct plan plan, char *outcome) {
    int out = memfd_create("stdout", 0), err = memfd_create("stderr", 0), status = 0;
    if (out < 0 || err < 0) fail("memfd_create");
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ended, NULL);
    shared->plan = plan;
    shared->has_returned = 0;
    pid_t child = fork();
    if (child < 0) fail("fork");
    if (child == 0) {
        start_delays(&shared->plan);
        be_child(program, out, err);
    }
    const char *hang = await_child(child, &ended, &status);

    static char output[256], errors[1 << 16];
    take_text(out, output, sizeof output);
    take_text(err, errors, sizeof errors);
    // A summary starts with a kind of error, or with the number of leaked bytes.
    char summary[64] = "0";
    const char *report = strstr(errors, "SUMMARY: ");
    if (report) sscanf(report, "SUMMARY: %*s %63[^ |]", summary);
    static char leaked[sizeof summary] = "0";
    if (shared->has_returned && shared->has_searched) strcpy(leaked, summary);

    if (hang) snprintf(outcome, OUTCOME_SIZE, "%s", hang);
    else if (WIFSIGNALED(status)) snprintf(outcome, OUTCOME_SIZE, "signal %d", WTERMSIG(status));
    else if (!shared->has_returned) snprintf(outcome, OUTCOME_SIZE, "sanitizer %s", summary);
    else if (strstr(errors, "fatal error")) snprintf(outcome, OUTCOME_SIZE, "broken %.400s", errors);
    else
        snprintf(outcome, OUTCOME_SIZE, "exit %d, %s bytes leaked, output \"%s\"",
                 WEXITSTATUS(status), leaked, output);
}

static void try_plan(int program, struct plan plan) {
    static char first[OUTCOME_SIZE], outcome[OUTCOME_SIZE];
    run_once(program, plan, outcome);
    if (strcmp(first, outcome) == 0) return;
    // Not through `stdout`, which the children inherit.
    dprintf(STDOUT_FILENO, "%s\n", outcome);
    if (first[0]) _exit(0);
    strcpy(first, outcome);
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    int program = atoi(arguments[1]);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    // A sanitizer clears the shadow of a whole stack for each thread.
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 256 << 10);
    pthread_setattr_default_np(&small_stack);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) fail("mmap");
    for (int thread = 0; thread < MAX_THREADS; thread++) {
        for (int point = 0; point < MAX_POINTS; point++) {
            try_plan(program, (struct plan){ONE_DELAY, point, thread});
            if (!shared->plan.was_reached) break;
        }
    }
    for (int run = atoi(arguments[2]); run > 0; run--)
        try_plan(program, (struct plan){RANDOM_DELAYS, run});
    for (int run = atoi(arguments[3]); run > 0; run--) try_plan(program, (struct plan){LOCKSTEP, run});
    _exit(0);
}
