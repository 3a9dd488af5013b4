// The `depend` clauses of sibling tasks. All of this needs the team's lock.
//
// The tasks that name one address form a row of stages. A stage is one `out` task, or a run of tasks
// of one other kind. Each task waits for the stage before its own, and is ordered after no more.

// Clang's bits. `inout` is `out`.
enum kind { IN = 1, OUT = 2, MUTEX_SET = 4, SET_OF_WRITERS = 8, ALL_MEMORY = 0x80 };

struct clause {
    intptr_t address;
    size_t size;
    unsigned char kind;
};

// All of it is shared.
struct stage {
    long kind, unfinished, references;
    // Whether a task of a `mutexinoutset` is running.
    long is_taken;
    struct link *waiting;
};

// A task's place in one row. All of it is shared.
struct link {
    struct task *task;
    struct stage *stage, *previous;
    struct link *next_waiting;
};

// The end of one row, in a hash table that only the parent of its tasks uses.
struct dependence {
    intptr_t address;
    struct stage *last, *previous;
    struct dependence *next;
    // What the task that is being added asks of it.
    enum kind wanted;
    struct dependence *next_wanted;
};

// `omp_all_memory` writes an address that every other task with dependences reads.
enum { BUCKETS = 61, EVERY_ADDRESS = -1 };

static struct stage *hold_stage(struct stage *stage) {
    if (stage)
        add(&stage->references, 1);
    return stage;
}

static void drop_stage(struct stage *stage) {
    if (stage && add(&stage->references, -1) == 0)
        dispose(stage);
}

static struct dependence *dependence_on(struct task *parent, intptr_t address) {
    if (!parent->dependences)
        parent->dependences = allocate(BUCKETS * sizeof *parent->dependences);
    struct dependence **entry = &parent->dependences[(uintptr_t)address % BUCKETS];
    while (*entry && (*entry)->address != address)
        entry = &(*entry)->next;
    if (!*entry) {
        *entry = allocate(sizeof **entry);
        (*entry)->address = address;
    }
    return *entry;
}

static void forget_dependences(struct task *parent) {
    if (!parent->dependences)
        return;
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        for (struct dependence *entry = parent->dependences[bucket], *next; entry; entry = next) {
            next = entry->next;
            drop_stage(entry->last);
            drop_stage(entry->previous);
            dispose(entry);
        }
    }
    dispose(parent->dependences);
    parent->dependences = NULL;
}

// Two kinds for one address come to `out`.
static void want(struct task *task, struct dependence **list, intptr_t address, enum kind kind) {
    struct dependence *entry = dependence_on(task->parent, address);
    if (!entry->wanted) {
        entry->next_wanted = *list;
        *list = entry;
        task->link_count++;
    }
    entry->wanted = entry->wanted && entry->wanted != kind ? OUT : kind;
}

static void join_row(struct task *task, struct link *link, struct dependence *entry) {
    if (!entry->last || entry->wanted == OUT || GET(entry->last->kind) != entry->wanted) {
        drop_stage(entry->previous);
        entry->previous = entry->last;
        entry->last = hold_stage(allocate(sizeof *entry->last));
        SET(entry->last->kind, entry->wanted);
    }
    entry->wanted = 0;
    *link = (struct link){task, hold_stage(entry->last), hold_stage(entry->previous)};
    add(&link->stage->unfinished, 1);
    if (link->previous && GET(link->previous->unfinished) > 0) {
        link->next_waiting = GET(link->previous->waiting);
        SET(link->previous->waiting, link);
        task->blockers++;
    }
}

static void add_dependences(struct task *task, int count, struct clause *clauses) {
    if (count == 0)
        return;
    struct dependence *wanted = NULL;
    want(task, &wanted, EVERY_ADDRESS, IN);
    for (struct clause *clause = clauses; clause < clauses + count; clause++) {
        // A wait ends before the task that it stands for begins, so it can hold nothing for that.
        bool writes = clause->kind & OUT || (clause->kind == MUTEX_SET && !task->body);
        if (clause->kind & ALL_MEMORY)
            want(task, &wanted, EVERY_ADDRESS, OUT);
        else if (clause->address)
            want(task, &wanted, clause->address, writes ? OUT : clause->kind);
    }
    struct link *link = task->links = allocate(task->link_count * sizeof *link);
    for (; wanted; wanted = wanted->next_wanted)
        join_row(task, link++, wanted);
}

#define FOR_LINKS(link, task)                                                                      \
    for (struct link *link = GET(task->links), *end = link ? link + GET(task->link_count) : NULL;  \
         link != end; link++)

static bool is_excluded(struct task *task) {
    FOR_LINKS(link, task) {
        if (GET(GET(link->stage)->is_taken))
            return true;
    }
    return false;
}

// The task is about to run. Those of one `mutexinoutset` are ordered as by a lock.
static void acquire_dependences(struct task *task) {
    FOR_LINKS(link, task) {
        struct stage *stage = GET(link->stage), *previous = GET(link->previous);
        if (previous)
            acquire(previous);
        if (GET(stage->kind) == MUTEX_SET) {
            SET(stage->is_taken, true);
            acquire(stage);
        }
    }
}

static void release_dependences(struct task *task) {
    FOR_LINKS(link, task) { release(GET(link->stage)); }
}

static void end_stage(struct team *team, struct stage *stage) {
    for (struct link *link = GET(stage->waiting); link; link = GET(link->next_waiting)) {
        struct task *waiter = GET(link->task);
        if (!GET(waiter->body))
            count_down(team, &waiter->blockers);
        else if (add(&waiter->blockers, -1) == 0)
            enqueue(waiter);
    }
    SET(stage->waiting, NULL);
}

static void complete_dependences(struct team *team, struct task *task) {
    FOR_LINKS(link, task) {
        struct stage *stage = GET(link->stage);
        if (GET(stage->is_taken)) {
            SET(stage->is_taken, false);
            // Whoever may run this task may run its siblings.
            wake_helpers(team, task);
        }
        if (add(&stage->unfinished, -1) == 0)
            end_stage(team, stage);
        drop_stage(stage);
        drop_stage(GET(link->previous));
    }
    if (GET(task->links))
        dispose(GET(task->links));
}
