// `makecontext`. It is the model's `setcontext` that gives the function a stack.

#include <stdarg.h>
#include <ucontext.h>

enum { MOST_ARGUMENTS = 8 };

// What the registers of a context hold.
typedef struct {
    long jump_buffer[4];
    void (*start)(ucontext_t *);
    char *stack_end;
    size_t stack_size;
    void (*function)(long, long, long, long, long, long, long, long);
    ucontext_t *next;
    long arguments[MOST_ARGUMENTS];
} Registers;

static void start(ucontext_t *context) {
    const Registers *own = (const Registers *)context->uc_mcontext.gregs;
    const long *given = own->arguments;
    ucontext_t *next = own->next;
    own->function(given[0], given[1], given[2], given[3], given[4], given[5], given[6], given[7]);
    if (next) setcontext(next);
    exit(0);
}

void makecontext(ucontext_t *context, void (*function)(void), int count, ...) {
    if (count > MOST_ARGUMENTS) __forebode_unsupported("`makecontext` with more than 8 arguments");
    Registers *own = (Registers *)context->uc_mcontext.gregs;
    stack_t stack = context->uc_stack;
    *own = (Registers){{0},
                       start,
                       (char *)stack.ss_sp + stack.ss_size,
                       stack.ss_size,
                       (void *)function,
                       context->uc_link};
    va_list arguments;
    va_start(arguments, count);
    for (int index = 0; index < count; index++) own->arguments[index] = va_arg(arguments, long);
    va_end(arguments);
}
