// fork, wait, exec and posix_spawn, and what processes share and do not.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int global = 1;
static _Thread_local int local = 1;

static void reap(const char *what, pid_t child) {
    int status = 0, is_it = waitpid(child, &status, 0) == child;
    printf("%s: %d %d %d\n", what, is_it, WIFEXITED(status) ? WEXITSTATUS(status) : -1,
           WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

#define IN_CHILD(...) ({ pid_t child = fork(); if (!child) { __VA_ARGS__; _exit(0); } child; })

static void *bump(void *unused) { return global++, NULL; }

static void memory_is_copied(void) {
    int on_stack = 1, *block = calloc(1, sizeof *block);
    pid_t parent = getpid();
    pthread_t self = pthread_self(), other;
    local = 5;
    reap("copy", IN_CHILD(global++, on_stack++, local++, ++*block;
                          pthread_create(&other, NULL, bump, NULL), pthread_join(other, NULL);
                          printf("%d %d %d %d %d %d\n", global, on_stack, local, *block,
                                 getppid() == parent, pthread_equal(self, pthread_self()) != 0);
                          free(block), _exit(3)));
    printf("%d %d %d %d\n", global, on_stack, local, *block);
    free(block);
    int result = wait(NULL);
    printf("%d %d\n", result, errno == ECHILD);
}

static void children_die(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    reap("abort", IN_CHILD(abort()));
    reap("null", IN_CHILD(*(volatile int *)0 = 1));
    reap("alarm", IN_CHILD(ualarm(1000, 0), pause()));
    pid_t sleeper = IN_CHILD(pause());
    printf("%d\n", waitpid(sleeper, NULL, WNOHANG));
    kill(sleeper, SIGKILL);
    reap("kill", sleeper);

    sigset_t ends;
    siginfo_t info;
    sigemptyset(&ends), sigaddset(&ends, SIGCHLD), sigprocmask(SIG_BLOCK, &ends, NULL);
    pid_t told = IN_CHILD(_exit(7));
    sigwaitinfo(&ends, &info);
    printf("%d %d %d\n", info.si_pid == told, info.si_code, info.si_status);
    waitid(P_ALL, 0, &info, WEXITED);
    printf("%d %d\n", info.si_pid == told, info.si_status);
    sigprocmask(SIG_UNBLOCK, &ends, NULL);
}

static void descriptors_are_shared(void) {
    int ends[2], file = fileno(tmpfile());
    char text[16] = "";
    pipe(ends);
    struct flock lock = {.l_type = F_WRLCK, .l_start = 4, .l_len = 4}, asked = {.l_type = F_RDLCK};
    fcntl(file, F_SETLK, &lock);
    pid_t child = IN_CHILD(close(ends[0]), write(file, "abc", 3), write(ends[1], "hello", 5);
                           fcntl(file, F_GETLK, &asked);
                           _exit(asked.l_start + 10 * (fcntl(file, F_SETLK, &lock) < 0)));
    close(ends[1]);
    for (char *next = text; read(ends[0], next, 1) > 0;)
        next++;
    reap(text, child);
    printf("%d\n", (int)lseek(file, 0, SEEK_CUR));
}

static void mappings_are_shared(void) {
    struct { pthread_mutex_t lock; pthread_cond_t changed; sem_t ready; int count; } *both =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int *own = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t of_lock;
    pthread_condattr_t of_condition;
    pthread_mutexattr_init(&of_lock), pthread_mutexattr_setpshared(&of_lock, 1);
    pthread_condattr_init(&of_condition), pthread_condattr_setpshared(&of_condition, 1);
    pthread_mutex_init(&both->lock, &of_lock), pthread_cond_init(&both->changed, &of_condition);
    sem_init(&both->ready, 1, 0);
    pid_t child = IN_CHILD(sem_wait(&both->ready), pthread_mutex_lock(&both->lock);
                           both->count = *own = 42, pthread_cond_signal(&both->changed);
                           pthread_mutex_unlock(&both->lock), munmap(own, 4096), munmap(both, 4096));
    pthread_mutex_lock(&both->lock), sem_post(&both->ready);
    while (!both->count)
        pthread_cond_wait(&both->changed, &both->lock);
    pthread_mutex_unlock(&both->lock);
    reap("mapping", child);
    printf("%d %d %d\n", both->count, *own, munmap(own, 4096));
}

static void programs_start(char *self) {
    int kept = open("/dev/null", O_RDONLY), closed = open("/dev/null", O_RDONLY | O_CLOEXEC), ends[2];
    dup2(kept, 40), dup3(closed, 41, O_CLOEXEC);
    global = 9;
    reap("exec", IN_CHILD(execle(self, "other", "one", NULL, (char *[]){"GREETING=hi", NULL})));
    reap("absent", IN_CHILD(execl("./no-such-program", "x", NULL), _exit(errno)));

    pid_t child;
    char text[64] = "";
    posix_spawn_file_actions_t actions;
    pipe(ends);
    posix_spawn_file_actions_init(&actions), posix_spawn_file_actions_adddup2(&actions, ends[1], 1);
    char *arguments[] = {"spawned", "two", NULL}, *variables[] = {"GREETING=ho", NULL};
    printf("%d\n", posix_spawn(&child, "/proc/self/exe", &actions, NULL, arguments, variables));
    reap("spawn", child);
    read(ends[0], text, sizeof text - 1);
    printf("%s%d\n", text, posix_spawnp(&child, "no-such-program", NULL, NULL, arguments, variables));
    posix_spawn_file_actions_destroy(&actions);
}

static void before(void) { puts("before"); }
static void in_child(void) { global = 20; }

int main(int count, char **arguments) {
    setvbuf(stdout, NULL, _IONBF, 0);
    if (count > 1) {
        printf("%s %s %s %d %d %d\n", arguments[0], arguments[1], getenv("GREETING"), global,
               fcntl(40, F_GETFD), fcntl(41, F_GETFD));
        return 5;
    }
    memory_is_copied();
    children_die();
    descriptors_are_shared();
    mappings_are_shared();
    programs_start(arguments[0]);
    reap("session", IN_CHILD(_exit(setsid() == getpid() && getpgrp() == getpid())));
    pthread_atfork(before, NULL, in_child);
    reap("handlers", IN_CHILD(_exit(global)));
}
