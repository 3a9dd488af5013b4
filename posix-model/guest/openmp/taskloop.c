// `taskloop`. Clang makes one task as a pattern, and each chunk runs in a copy with its own bounds.

enum division { BY_DEFAULT, BY_GRAIN_SIZE, BY_TASK_COUNT };
// As many as LLVM's runtime makes.
enum { TASKS_PER_THREAD = 10 };

// Constructs the private variables of a copy, and tells it whether it has the last iteration.
typedef void duplicator(struct task_body *copy, struct task_body *pattern, int is_last);

static struct task_body *copy_of(struct task *pattern) {
    struct task_body *copy = __kmpc_omp_task_alloc(NULL, 0, pattern->flags, pattern->own_size,
                                                   pattern->shared_size, pattern->body->run);
    void *shared = copy->shared;
    memcpy(copy, pattern->body, pattern->own_size + pattern->shared_size);
    copy->shared = shared;
    return copy;
}

static uint64_t task_count(uint64_t iterations, enum division division, uint64_t figure, bool is_strict) {
    if (division == BY_GRAIN_SIZE && is_strict)
        return divide_up(iterations, figure);
    if (division == BY_GRAIN_SIZE)
        return iterations > figure ? iterations / figure : iterations > 0;
    return least(iterations, division == BY_TASK_COUNT ? figure : TASKS_PER_THREAD * self->team->size);
}

void __kmpc_taskloop_5(void *place, int thread, struct task_body *body, int is_deferred,
                       uint64_t *lower, uint64_t *upper, int64_t step, int has_no_group,
                       enum division division, uint64_t figure, int is_strict, duplicator *duplicate) {
    if (division != BY_DEFAULT && figure == 0)
        unsupported("a `taskloop` with a grain size or a number of tasks of zero");
    struct task *pattern = *header_of(body);
    int64_t span = *upper - *lower;
    uint64_t iterations = ITERATIONS(0, span, step);
    uint64_t tasks = task_count(iterations, division, figure, is_strict);
    if (!has_no_group)
        __kmpc_taskgroup(place, thread);
    for (uint64_t index = 0; index < tasks; index++) {
        struct chunk chunk = even_part(iterations, tasks, index);
        if (division == BY_GRAIN_SIZE && is_strict)
            chunk = (struct chunk){index * figure, least(figure, iterations - index * figure)};
        struct task_body *copy = copy_of(pattern);
        uint64_t *words = (uint64_t *)copy, first = *lower + chunk.first * step;
        words[lower - (uint64_t *)body] = first;
        words[upper - (uint64_t *)body] = first + (chunk.count - 1) * step;
        if (duplicate)
            duplicate(copy, body, index == tasks - 1);
        struct task *task = *header_of(copy);
        if (is_deferred) {
            submit(task, 0, NULL);
        } else {
            run_task(task);
            end_undeferred(task);
        }
    }
    destroy_body(pattern);
    dispose(pattern);
    if (!has_no_group)
        __kmpc_end_taskgroup(place, thread);
}

void __kmpc_taskloop(void *place, int thread, struct task_body *body, int is_deferred,
                     uint64_t *lower, uint64_t *upper, int64_t step, int has_no_group,
                     enum division division, uint64_t figure, duplicator *duplicate) {
    __kmpc_taskloop_5(place, thread, body, is_deferred, lower, upper, step, has_no_group, division,
                      figure, false, duplicate);
}
