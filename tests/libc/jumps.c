// setjmp and longjmp, and the clean-up handlers that are built on them.
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

static jmp_buf top;

static int descend(int depth, int value) {
    char local[32];
    snprintf(local, sizeof local, "depth %d", depth);
    if (depth == 0)
        longjmp(top, value);
    return descend(depth - 1, value) + local[0];
}

static int leave_sort(const void *a, const void *b) { longjmp(top, 7); }

static void say(void *text) { puts(text); }

static void leave(void) {
    pthread_cleanup_push(say, "inner handler");
    pthread_exit((void *)42);
    pthread_cleanup_pop(0);
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static void initialise(void) { puts("initialised at the second try"); }

static void *worker(void *unused) {
    pthread_cleanup_push(say, "outer handler");
    pthread_cleanup_push(say, "popped and run");
    pthread_cleanup_pop(1);
    pthread_cleanup_push(say, "never run");
    pthread_cleanup_pop(0);
    pthread_once(&once, leave);
    pthread_cleanup_pop(0);
    return NULL;
}

static void *builtin_buffer[5];
__attribute__((noinline)) static void builtin_leave(void) { __builtin_longjmp(builtin_buffer, 1); }

int main(int argc, char **argv) {
    volatile int round = 0;
    int numbers[] = {3, 1, 2}, scaled = argc * 100;
    int result = setjmp(top);
    printf("round %d gives %d, %d\n", round, result, scaled);
    switch (round++) {
    case 0: {
        char sized[argc + 10];
        snprintf(sized, sizeof sized, "x");
        descend(5, sized[0]);
    }
    case 1: descend(0, 0);
    case 2: descend(1, -3);
    case 3: qsort(numbers, 3, sizeof *numbers, leave_sort);
    }

    if (__builtin_setjmp(builtin_buffer) == 0)
        builtin_leave();
    puts("back from the builtin");

    pthread_t thread;
    void *returned;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, &returned);
    printf("joined %ld\n", (long)returned);
    pthread_once(&once, initialise);
    return 0;
}
