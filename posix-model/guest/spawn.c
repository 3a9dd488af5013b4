// The ways to start a program, on top of the model's `_Fork` and `execve`.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

_Noreturn void __forebode_unsupported(const char *what);
int __forebode_exec_searching(const char *name, char *const *arguments, char *const *variables,
                              const char *folders);

typedef int Exec(const char *, char *const *, char *const *);

int execvpe(const char *name, char *const *arguments, char *const *variables) {
    const char *folders = strchr(name, '/') ? "" : getenv("PATH");
    return __forebode_exec_searching(name, arguments, variables, folders ?: "/bin:/usr/bin");
}

int execv(const char *path, char *const *arguments) { return execve(path, arguments, environ); }
int execvp(const char *name, char *const *arguments) { return execvpe(name, arguments, environ); }

// The list ends with a null pointer, and then the environment if it `has_variables`.
static int exec_list(Exec *exec, const char *name, const char *first, va_list rest,
                     int has_variables) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *next = first; next; next = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char *arguments[count];
    for (size_t index = 0; index < count; index++)
        arguments[index] = index ? va_arg(rest, char *) : (char *)first;
    return exec(name, arguments, has_variables ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(function, exec, has_variables)                                                   \
    int function(const char *name, const char *first, ...) {                                       \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(exec, name, first, rest, has_variables);                            \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
EXEC_LIST(execl, execve, 0)
EXEC_LIST(execle, execve, 1)
EXEC_LIST(execlp, execvpe, 0)

int clone(int (*function)(void *), void *stack, int flags, void *argument, ...) {
    if ((flags & ~CLONE_VFORK) != SIGCHLD)
        __forebode_unsupported("`clone` of a process that shares more than `fork` does");
    pid_t child = _Fork();
    if (child == 0)
        _exit(function(argument));
    return child;
}

int daemon(int keeps_directory, int keeps_streams) {
    if (fork() != 0)
        _exit(0);
    setsid();
    if (!keeps_directory)
        chdir("/");
    if (!keeps_streams) {
        int null = open("/dev/null", O_RDWR);
        for (int stream = 0; stream < 3; stream++)
            dup2(null, stream);
        if (null > 2)
            close(null);
    }
    return 0;
}

// glibc's header leaves this type to the library.
struct __spawn_action {
    enum { OPEN, CLOSE, DUPLICATE, CHANGE_DIRECTORY, ENTER_DIRECTORY } kind;
    int descriptor, source, flags;
    mode_t mode;
    char *path;
};
typedef struct __spawn_action Action;
typedef posix_spawn_file_actions_t Actions;

int posix_spawn_file_actions_init(Actions *actions) { return *actions = (Actions){0}, 0; }

int posix_spawn_file_actions_destroy(Actions *actions) {
    for (int index = 0; index < actions->__used; index++)
        free(actions->__actions[index].path);
    free(actions->__actions);
    return 0;
}

static int add(Actions *actions, Action action, const char *path) {
    if (action.descriptor < 0 || action.source < 0)
        return EBADF;
    action.path = path ? strdup(path) : NULL;
    actions->__actions = realloc(actions->__actions, (actions->__used + 1) * sizeof action);
    actions->__actions[actions->__used++] = action;
    return 0;
}

int posix_spawn_file_actions_addopen(Actions *actions, int descriptor, const char *path, int flags,
                                     mode_t mode) {
    return add(actions, (Action){OPEN, descriptor, .flags = flags, .mode = mode}, path);
}

int posix_spawn_file_actions_addclose(Actions *actions, int descriptor) {
    return add(actions, (Action){CLOSE, descriptor}, NULL);
}

int posix_spawn_file_actions_adddup2(Actions *actions, int source, int descriptor) {
    return add(actions, (Action){DUPLICATE, descriptor, source}, NULL);
}

int posix_spawn_file_actions_addchdir_np(Actions *actions, const char *path) {
    return add(actions, (Action){CHANGE_DIRECTORY}, path);
}

int posix_spawn_file_actions_addfchdir_np(Actions *actions, int descriptor) {
    return add(actions, (Action){ENTER_DIRECTORY, descriptor}, NULL);
}

int posix_spawnattr_init(posix_spawnattr_t *own) { return *own = (posix_spawnattr_t){0}, 0; }
int posix_spawnattr_destroy(posix_spawnattr_t *own) { return 0; }

#define ATTRIBUTE(name, Type, field, Given, value)                                                 \
    int posix_spawnattr_get##name(const posix_spawnattr_t *own, Type *result) {                    \
        return *result = own->field, 0;                                                            \
    }                                                                                              \
    int posix_spawnattr_set##name(posix_spawnattr_t *own, Given given) {                           \
        return own->field = value, 0;                                                              \
    }
ATTRIBUTE(flags, short, __flags, short, given)
ATTRIBUTE(pgroup, pid_t, __pgrp, pid_t, given)
ATTRIBUTE(sigmask, sigset_t, __ss, const sigset_t *, *given)
ATTRIBUTE(sigdefault, sigset_t, __sd, const sigset_t *, *given)

// Each of these two returns a negative number if it fails.
static int perform(const Action *action) {
    int source = action->source, descriptor = action->descriptor;
    switch (action->kind) {
    case OPEN:
        close(descriptor);
        source = open(action->path, action->flags, action->mode);
        if (source < 0 || source == descriptor)
            return source;
        return dup2(source, descriptor) | close(source);
    case CLOSE:
        return close(descriptor), 0;
    case DUPLICATE:
        return source == descriptor ? fcntl(source, F_SETFD, 0) : dup2(source, descriptor);
    case CHANGE_DIRECTORY:
        return chdir(action->path);
    default:
        return fchdir(descriptor);
    }
}

static int apply(const posix_spawnattr_t *own) {
    if (own->__flags & (POSIX_SPAWN_SETSCHEDPARAM | POSIX_SPAWN_SETSCHEDULER))
        __forebode_unsupported("`posix_spawn` with a scheduling policy");
    for (int number = 1; own->__flags & POSIX_SPAWN_SETSIGDEF && number < NSIG; number++)
        if (sigismember(&own->__sd, number) == 1)
            signal(number, SIG_DFL);
    if (own->__flags & POSIX_SPAWN_SETSIGMASK)
        sigprocmask(SIG_SETMASK, &own->__ss, NULL);
    if (own->__flags & POSIX_SPAWN_SETSID && setsid() < 0)
        return -1;
    return own->__flags & POSIX_SPAWN_SETPGROUP ? setpgid(0, own->__pgrp) : 0;
}

// The child tells of a failure through a pipe, which `exec` closes.
static int spawn(Exec *exec, pid_t *result, const char *name, const Actions *actions,
                 const posix_spawnattr_t *attributes, char *const *arguments,
                 char *const *variables) {
    enum { ABOVE_ALL_ACTIONS = 512 };
    int ends[2], error = 0;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errno;
    pid_t child = _Fork();
    if (child == 0) {
        int report = fcntl(ends[1], F_DUPFD_CLOEXEC, ABOVE_ALL_ACTIONS);
        int outcome = attributes ? apply(attributes) : 0;
        for (int index = 0; actions && index < actions->__used && outcome >= 0; index++)
            outcome = perform(&actions->__actions[index]);
        if (outcome >= 0)
            exec(name, arguments, variables);
        write(report, &errno, sizeof errno);
        _exit(127);
    }
    close(ends[1]);
    TEMP_FAILURE_RETRY(read(ends[0], &error, sizeof error));
    close(ends[0]);
    if (error)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    else if (result)
        *result = child;
    return error;
}

int posix_spawn(pid_t *result, const char *path, const Actions *actions,
                const posix_spawnattr_t *attributes, char *const *arguments,
                char *const *variables) {
    return spawn(execve, result, path, actions, attributes, arguments, variables);
}

int posix_spawnp(pid_t *result, const char *name, const Actions *actions,
                 const posix_spawnattr_t *attributes, char *const *arguments,
                 char *const *variables) {
    return spawn(execvpe, result, name, actions, attributes, arguments, variables);
}
