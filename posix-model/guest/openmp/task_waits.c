// `taskwait`, `taskyield` and `taskgroup`.

int __kmpc_omp_taskwait(void *place, int thread) {
    struct task *task = current()->task;
    if (!task->has_children)
        return 0;
    lock(self->team);
    await(&task->children, 0, DESCENDANTS);
    acquire(&task->children);
    unlock(self->team);
    task->has_children = false;
    return 0;
}

// The wait is a task with no body. Clang also puts one before an undeferred task with dependences.
void __kmpc_omp_wait_deps(void *place, int thread, int count, struct clause *clauses,
                          int other_count, struct clause *others) {
    refuse_second_list(other_count);
    struct task *wait = new_task();
    lock(self->team);
    count_task(wait);
    add_dependences(wait, count, clauses);
    await(&wait->blockers, 0, DESCENDANTS);
    acquire_dependences(wait);
    close_end(wait);
    unlock(self->team);
}

void __kmpc_omp_taskwait_deps_51(void *place, int thread, int count, struct clause *clauses,
                                 int other_count, struct clause *others, int is_nowait) {
    if (!is_nowait)
        return __kmpc_omp_wait_deps(place, thread, count, clauses, other_count, others);
    struct task_body *empty = __kmpc_omp_task_alloc(place, thread, 0, sizeof *empty, 0, NULL);
    __kmpc_omp_task_with_deps(place, thread, empty, count, clauses, other_count, others);
}

int __kmpc_omp_taskyield(void *place, int thread, int is_end_of_part) {
    struct team *team = current()->team;
    lock(team);
    run_queued_task(DESCENDANTS);
    unlock(team);
    step_aside();
    return 0;
}

void __kmpc_taskgroup(void *place, int thread) {
    struct task *task = current()->task;
    struct taskgroup *group = allocate(sizeof *group);
    group->team = self->team;
    group->outer = task->open_group;
    task->open_group = group;
}

void __kmpc_end_taskgroup(void *place, int thread) {
    struct taskgroup *group = self->task->open_group;
    lock(self->team);
    await(&group->unfinished, 0, DESCENDANTS);
    acquire(group);
    unlock(self->team);
    finish_reductions(group);
    self->task->open_group = group->outer;
    dispose(group);
}
