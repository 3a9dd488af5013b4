// Coroutines on stacks of the program's own.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 64 << 10 };
static ucontext_t scheduler, tasks[2];
static char stacks[2][STACK_SIZE];
static jmp_buf inside, outside;

static ucontext_t *prepared(int task) {
    getcontext(&tasks[task]);
    tasks[task].uc_stack = (stack_t){.ss_sp = stacks[task], .ss_size = STACK_SIZE};
    tasks[task].uc_link = &scheduler;
    return &tasks[task];
}

static void descend(int task, int depth, int *total) {
    char name[8];
    snprintf(name, sizeof name, "%d.%d", task, depth);
    swapcontext(&tasks[task], &scheduler);
    if (depth) descend(task, depth - 1, total);
    printf("%s %d\n", name, ++*total);
}

static void count(int task, int from, const char *label) {
    int total = from;
    descend(task, 2, &total);
    printf("%s %d\n", label, from < 0);
}

static int blocks(int signal) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, signal);
}

static void jump_about(void) {
    printf("blocked %d\n", blocks(SIGUSR1));
    if (!_setjmp(inside)) swapcontext(&tasks[0], &scheduler);
    puts("back inside");
    _longjmp(outside, 1);
}

static void end_thread(void) { pthread_exit("ended in a context"); }

static void *in_thread(void *unused) {
    makecontext(prepared(1), end_thread, 0);
    setcontext(&tasks[1]);
    return "not switched";
}

static void last(void) { puts("last"); }

int main(void) {
    for (int round = 0; round < 2; round++) {
        makecontext(prepared(0), (void (*)(void))count, 3, 0, -10, "first");
        makecontext(prepared(1), (void (*)(void))count, 3, 1, 10, "second");
        // The first round abandons both.
        for (int turn = 0; turn < (round ? 8 : 4); turn++)
            swapcontext(&scheduler, &tasks[turn % 2]);
    }

    volatile int turns = 0;
    getcontext(&scheduler);
    if (++turns < 3) setcontext(&scheduler);
    printf("%d turns\n", turns);

    sigaddset(&prepared(0)->uc_sigmask, SIGUSR1);
    makecontext(&tasks[0], jump_about, 0);
    swapcontext(&scheduler, &tasks[0]);
    // A child has copies of the stacks and of the buffers.
    fflush(stdout);
    if (fork() > 0) wait(NULL);
    else if (_setjmp(outside)) exit(0);
    else _longjmp(inside, 1);
    if (!_setjmp(outside)) _longjmp(inside, 1);
    printf("blocked %d\n", blocks(SIGUSR1));

    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, &result);
    puts(result);

    prepared(0)->uc_link = NULL;
    makecontext(&tasks[0], last, 0);
    setcontext(&tasks[0]);
    return 1;
}
