// Reductions over tasks. Each thread has a copy of a variable for all tasks of the group that it runs.

// As clang describes one.
struct reduced_variable {
    void *total, *original;
    size_t size;
    void (*initialise)(void *copy, void *original);
    void (*destroy)(void *copy);
    void (*combine)(void *total, void *copy);
    // Its size is known only to a thread that has begun one of the tasks.
    unsigned is_lazy : 1;
};

struct reduction {
    struct reduced_variable variable;
    // By thread number. Each thread sets only its own, and any may read them.
    void **copies;
};

static void *copy_for(struct reduction *reduction, int number) {
    struct reduced_variable *variable = &reduction->variable;
    void *copy = GET(reduction->copies[number]);
    if (!copy) {
        copy = calloc(1, variable->size);
        SET(reduction->copies[number], copy);
        if (variable->initialise)
            variable->initialise(copy, variable->original ? variable->original : variable->total);
    }
    return copy;
}

struct taskgroup *__kmpc_taskred_init(int thread, int count, struct reduced_variable *variables) {
    struct taskgroup *group = self->task->open_group;
    long size = self->team->size;
    group->reductions = allocate(count * sizeof *group->reductions);
    group->reduction_count = count;
    for (int index = 0; index < count; index++) {
        struct reduction *reduction = &group->reductions[index];
        *reduction = (struct reduction){variables[index], allocate(size * sizeof(void *))};
        for (int number = 0; number < size && !reduction->variable.is_lazy; number++)
            copy_for(reduction, number);
    }
    return group;
}

// A task inside another knows the variable by the copy that the outer one uses.
static bool is_of(struct reduction *reduction, void *address) {
    for (int number = 0; number < self->team->size; number++)
        if (GET(reduction->copies[number]) == address)
            return true;
    return address == reduction->variable.total || address == reduction->variable.original;
}

void *__kmpc_task_reduction_get_th_data(int thread, struct taskgroup *group, void *address) {
    group = group ? group : self->task->open_group;
    for (; group && group->team == self->team; group = group->outer)
        for (int index = 0; index < group->reduction_count; index++)
            if (is_of(&group->reductions[index], address))
                return copy_for(&group->reductions[index], self->number);
    unsupported("an `in_reduction` that belongs to no reduction of its team");
}

static void finish_reductions(struct taskgroup *group) {
    for (int index = 0; index < group->reduction_count; index++) {
        struct reduction *reduction = &group->reductions[index];
        for (int number = 0; number < self->team->size; number++) {
            void *copy = GET(reduction->copies[number]);
            if (!copy)
                continue;
            reduction->variable.combine(reduction->variable.total, copy);
            if (reduction->variable.destroy)
                reduction->variable.destroy(copy);
            free(copy);
        }
        dispose(reduction->copies);
    }
    if (group->reductions)
        dispose(group->reductions);
}

// For `reduction(task, ...)`, each member reduces its own tasks into its own part of the total.
struct taskgroup *__kmpc_taskred_modifier_init(void *place, int thread, int is_worksharing, int count,
                                               struct reduced_variable *variables) {
    __kmpc_taskgroup(place, thread);
    return __kmpc_taskred_init(thread, count, variables);
}

void __kmpc_task_reduction_modifier_fini(void *place, int thread, int is_worksharing) {
    __kmpc_end_taskgroup(place, thread);
}
