// Explicit tasks, and the waits for them. A task stays on the thread that starts it, tied or not.

// Clang's flags.
enum { IS_FINAL = 2, HAS_DESTRUCTOR = 8, IS_PROXY = 16, IS_DETACHABLE = 64 };
// With so many tasks in the queue, a new one runs at once, unless the environment forbids that.
enum { MAX_QUEUED = 256 };
// The room before a body, which points to its task. It keeps any variable aligned.
enum { BODY_OFFSET = 64 };

static struct task **header_of(struct task_body *body) {
    return (struct task **)((char *)body - BODY_OFFSET);
}

static struct task *new_task(void) {
    struct task *parent = current()->task, *task = allocate(sizeof *task);
    task->settings = parent->settings;
    task->is_final = parent->is_final;
    task->team = self->team;
    task->parent = parent;
    task->group = task->open_group = parent->open_group;
    task->open_ends = task->references = 1;
    return task;
}

static int do_nothing(int thread, struct task_body *body) { return 0; }

// The body is a block of the heap, so a use of the task's variables after its end is seen. That of a
// detached task lasts until its event too, and the thread that ends it then races with nothing.
struct task_body *__kmpc_omp_task_alloc(void *place, int thread, int flags, size_t own_size,
                                        size_t shared_size, int run(int, struct task_body *)) {
    if (flags & IS_PROXY)
        unsupported("an OpenMP task that a device completes");
    struct task *task = new_task();
    task->flags = flags;
    task->is_final |= (flags & IS_FINAL) != 0;
    task->own_size = divide_up(own_size, sizeof(void *)) * sizeof(void *);
    task->shared_size = shared_size;
    size_t size = BODY_OFFSET + task->own_size + shared_size;
    char *block = flags & IS_DETACHABLE ? task->lasting_block = allocate(size)
                                        : aligned_alloc(BODY_OFFSET, size);
    struct task_body *body = task->body = (struct task_body *)(block + BODY_OFFSET);
    *header_of(body) = task;
    body->shared = (char *)body + task->own_size;
    body->run = run ? run : do_nothing;
    body->part = 0;
    return body;
}

static void destroy_body(struct task *task) {
    if (task->flags & HAS_DESTRUCTOR)
        task->body->destroy(0, task->body);
    if (!(task->flags & IS_DETACHABLE))
        free(header_of(task->body));
}

static void begin_task(struct task *task) {
    task->suspended = self->task;
    self->task = task;
}

// Clang cuts an untied task into parts, and each submits the next.
static void end_task(struct task *task) {
    while (task->has_next_part) {
        task->has_next_part = false;
        task->body->run(0, task->body);
    }
    destroy_body(task);
    self->task = task->suspended;
}

static void run_task(struct task *task) {
    begin_task(task);
    task->has_next_part = true;
    end_task(task);
}

// All that follows, up to `end_undeferred`, needs the team's lock. From now on, waits include the task.
static void count_task(struct task *task) {
    task->is_counted = task->parent->has_children = true;
    add(&task->parent->children, 1);
    add(&task->team->unfinished, 1);
    if (task->group)
        add(&task->group->unfinished, 1);
    for (; !task->is_reachable; task = task->parent) {
        task->is_reachable = true;
        add(&task->parent->references, 1);
    }
}

static void drop_task(struct task *task) {
    for (struct task *parent; add(&task->references, -1) == 0 && (parent = GET(task->parent));
         task = parent)
        dispose(task);
}

// Each end of a task releases for itself, so a detached one is not ordered with its event.
static void close_end(struct task *task) {
    struct team *team = GET(task->team);
    struct task *parent = GET(task->parent);
    struct taskgroup *group = GET(task->group);
    release_dependences(task);
    release(&parent->children);
    release_to_barrier(team);
    if (group)
        release(group);
    if (add(&task->open_ends, -1) > 0)
        return;
    if (GET(task->lasting_block))
        dispose(GET(task->lasting_block));
    complete_dependences(team, task);
    count_down(team, &parent->children);
    if (group)
        count_down(team, &group->unfinished);
    drop_task(task);
    count_off(team);
}

static void run_counted_task(struct task *task, bool is_from_queue) {
    struct team *team = self->team;
    acquire(task);
    acquire_dependences(task);
    unlock(team);
    if (is_from_queue)
        let_others_take_work(team);
    run_task(task);
    lock(team);
    forget_dependences(task);
    close_end(task);
}

static bool run_queued_task(enum help help) {
    struct task *task = take_task(help);
    if (task)
        run_counted_task(task, true);
    return task;
}

// A task that runs where it is made needs no event, unless it has left something to other threads.
static void end_undeferred(struct task *task) {
    if (!task->is_reachable)
        return dispose(task);
    lock(self->team);
    forget_dependences(task);
    task->is_counted ? close_end(task) : drop_task(task);
    unlock(self->team);
}

static bool is_detached(struct task *task) { return GET(task->open_ends) > 1; }

static bool is_full(struct team *team) {
    return GET(team->queued) >= MAX_QUEUED && truth_in("KMP_ENABLE_TASK_THROTTLING", true);
}

static void submit(struct task *task, int count, struct clause *clauses) {
    struct team *team = task->team;
    bool is_included = task->parent->is_final || team->size == 1;
    if (is_included && count == 0 && !is_detached(task)) {
        run_task(task);
        return end_undeferred(task);
    }
    lock(team);
    count_task(task);
    add_dependences(task, count, clauses);
    bool is_ready = task->blockers == 0;
    release(task);
    if (is_ready && (is_included || is_full(team)) && !is_excluded(task))
        run_counted_task(task, false);
    else if (is_ready)
        enqueue(task);
    unlock(team);
    let_others_take_work(team);
}

int __kmpc_omp_task(void *place, int thread, struct task_body *body) {
    struct task *task = *header_of(body);
    if (task == self->task)
        task->has_next_part = true;
    else
        submit(task, 0, NULL);
    return 0;
}

static void refuse_second_list(int count) {
    if (count > 0)
        unsupported("a list of OpenMP dependences that do not alias");
}

int __kmpc_omp_task_with_deps(void *place, int thread, struct task_body *body, int count,
                              struct clause *clauses, int other_count, struct clause *others) {
    refuse_second_list(other_count);
    submit(*header_of(body), count, clauses);
    return 0;
}

// Clang calls the body itself, between these two.
void __kmpc_omp_task_begin_if0(void *place, int thread, struct task_body *body) {
    struct task *task = *header_of(body);
    if (is_detached(task)) {
        lock(task->team);
        count_task(task);
        unlock(task->team);
    }
    begin_task(task);
}

void __kmpc_omp_task_complete_if0(void *place, int thread, struct task_body *body) {
    struct task *task = *header_of(body);
    end_task(task);
    end_undeferred(task);
}

// It is a hint about where to run, and any thread may take the task all the same.
int __kmpc_omp_reg_task_with_affinity(void *place, int thread, void *body, int count, void *list) {
    return 0;
}

struct task *__kmpc_task_allow_completion_event(void *place, int thread, struct task_body *body) {
    struct task *task = *header_of(body);
    task->open_ends++;
    if (!task->team->needs_lock)
        task->team->needs_lock = true;
    return task;
}

// Any thread may call this, even one that OpenMP does not know.
void omp_fulfill_event(struct task *task) {
    struct team *team = GET(task->team);
    lock_unseen(&team->lock, NULL);
    close_end(task);
    open_unseen(&team->lock);
}

int omp_in_final(void) { return current()->task->is_final; }
int omp_in_explicit_task(void) { return current()->task != &self->implicit; }
