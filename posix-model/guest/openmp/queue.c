// The tasks that are ready to run. All of this needs the team's lock.

// A thread takes one of so many tasks: the oldest ones that it may run, and the newest.
enum { CANDIDATES = 8 };

// A thread that waits inside a task may start only its descendants, or it could wait for itself.
static bool may_help_with(struct task *task, enum help help, struct task *waiting) {
    if (help != DESCENDANTS)
        return help == ALL_TASKS;
    while (task && task != waiting)
        task = GET(task->parent);
    return task;
}

static void wake_helpers(struct team *team, struct task *task) {
    for (long number = 0, size = GET(team->size); number < size; number++) {
        struct member *member = GET(team->members[number]);
        if (GET(member->awaited) && may_help_with(task, GET(member->help), GET(member->waiting_task)))
            open_unseen(&member->awaited);
    }
}

static void enqueue(struct task *task) {
    struct team *team = GET(task->team);
    struct task *older = GET(team->newest);
    SET(task->older, older);
    SET(*(older ? &older->newer : &team->oldest), task);
    SET(team->newest, task);
    add(&team->queued, 1);
    wake_helpers(team, task);
}

static void dequeue(struct team *team, struct task *task) {
    struct task *older = GET(task->older), *newer = GET(task->newer);
    SET(*(older ? &older->newer : &team->oldest), newer);
    SET(*(newer ? &newer->older : &team->newest), older);
    add(&team->queued, -1);
}

static bool may_take(struct task *task, enum help help) {
    return may_help_with(task, help, self->task) && !is_excluded(task);
}

// Null if there is none for this thread. Which it gets is a choice of the schedule.
static struct task *take_task(enum help help) {
    struct team *team = self->team;
    // A worker of an earlier region may have no part in this one.
    if (!GET(team->oldest) || self->number >= GET(team->size))
        return NULL;
    struct task *candidates[CANDIDATES], *next = GET(team->oldest);
    int count = 0;
    for (; next && count < CANDIDATES - 1; next = GET(next->newer))
        if (may_take(next, help))
            candidates[count++] = next;
    if (next) {
        struct task *newest = GET(team->newest);
        while (!may_take(newest, help))
            newest = GET(newest->older);
        if (newest != candidates[count - 1])
            candidates[count++] = newest;
    }
    if (count == 0)
        return NULL;
    struct task *task = candidates[choose(count)];
    dequeue(team, task);
    return task;
}
