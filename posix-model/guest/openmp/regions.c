// Parallel regions. A thread keeps its teams from one region to the next, which `threadprivate`
// variables rely on. Their workers end when it does, and are left waiting if the process exits.

enum { FEW_SHARED = 8, MAX_SHARED = 128 };

// The body takes two thread numbers, and then a word for each variable that it shares.
struct region {
    void *body;
    int count;
    void *shared[MAX_SHARED];
};

#define TYPES_8 void *, void *, void *, void *, void *, void *, void *, void *
#define TYPES_32 TYPES_8, TYPES_8, TYPES_8, TYPES_8
#define WORDS_8(w) (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5], (w)[6], (w)[7]
#define WORDS_32(w) WORDS_8(w), WORDS_8(w + 8), WORDS_8(w + 16), WORDS_8(w + 24)
typedef void short_body(const int *, const int *, TYPES_8);
typedef void long_body(const int *, const int *, TYPES_32, TYPES_32, TYPES_32, TYPES_32);

static __thread int requested_size;
// A list, with one team for each depth at which this thread has been a primary thread.
static __thread struct team *kept_teams;
static __thread pthread_key_t dismissal;

static void run_body(struct region *region) {
    static const int thread;
    void **w = region->shared;
    if (region->count <= FEW_SHARED)
        ((short_body *)region->body)(&thread, &thread, WORDS_8(w));
    else
        ((long_body *)region->body)(&thread, &thread, WORDS_32(w), WORDS_32(w + 32),
                                    WORDS_32(w + 64), WORDS_32(w + 96));
}

static void take_part(struct member *me) {
    self = me;
    me->implicit.settings = me->team->settings;
    me->workshares = 0;
}

// The barrier that ends a region need not wake a worker, as it has nothing to do until the next.
static void *openmp_worker(void *member) {
    struct member *me = self = member;
    struct team *team = me->team;
    for (;;) {
        SET(me->has_work, false);
        acquire(&me->has_work);
        if (!team->region)
            return NULL;
        take_part(me);
        run_body(team->region);
        lock(team);
        arrive(me, END_OF_REGION);
        await(&me->has_work, true, ALL_TASKS);
        unlock(team);
    }
}

static void start_worker(struct member *member) {
    size_t stack_size = worker_stack_size();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_size)
        pthread_attr_setstacksize(&attributes, stack_size);
    pthread_create(&member->thread, &attributes, openmp_worker, member);
    pthread_attr_destroy(&attributes);
}

// Has `size` members take up the team's region, or end if there is none.
static void call_up(struct team *team, int size) {
    int running = team->thread_count;
    for (; team->thread_count < size; team->thread_count++)
        add_member(team, team->thread_count);
    lock(team);
    team->size = size;
    SET(team->unfinished, size);
    for (int number = 1; number < size && number < running; number++) {
        struct member *worker = team->members[number];
        release(&worker->has_work);
        announce(team, &worker->has_work, true);
    }
    unlock(team);
    for (int number = running; number < size; number++)
        start_worker(team->members[number]);
}

static void dismiss_teams(void *unused) {
    pthread_key_delete(dismissal);
    while (kept_teams) {
        struct team *team = kept_teams;
        if (team->is_in_use)
            unsupported("the end of a thread inside an OpenMP region");
        kept_teams = team->next;
        team->region = NULL;
        call_up(team, team->thread_count);
        for (int number = 1; number < team->thread_count; number++)
            pthread_join(team->members[number]->thread, NULL);
        dispose_of_team(team);
    }
}

static struct team *idle_team(void) {
    if (!kept_teams) {
        if (pthread_key_create(&dismissal, dismiss_teams) != 0)
            unsupported("an OpenMP team in a program that has used up its pthread keys");
        pthread_setspecific(dismissal, &kept_teams);
    }
    struct team **team = &kept_teams;
    while (*team && (*team)->is_in_use)
        team = &(*team)->next;
    return *team ? *team : (*team = new_team(MAX_TEAM));
}

static int next_team_size(void) {
    struct settings *own = settings();
    int size = requested_size > 0 ? requested_size : own->team_sizes[0];
    if (self->team->active_level >= own->max_active_levels)
        return 1;
    if (self->team->active_level > 0 && size > 1 && own->thread_limit != INT_MAX)
        unsupported("a nested OpenMP team under OMP_THREAD_LIMIT");
    if (size > own->thread_limit)
        size = own->thread_limit;
    if (size > MAX_TEAM)
        unsupported("an OpenMP team of more than 256 threads");
    return size;
}

static void begin_region(struct region *region, int size) {
    struct member *outer = current();
    struct team *team = size > 1 ? idle_team() : new_team(1);
    requested_size = 0;
    team->is_in_use = true;
    team->outer = outer;
    team->level = outer->team->level + 1;
    team->active_level = outer->team->active_level + (size > 1);
    team->settings = settings_inside(outer->task->settings);
    team->region = region;
    if (size > 1)
        call_up(team, size);
    take_part(team->members[0]);
}

static void end_region(void) {
    struct team *team = self->team;
    meet(END_OF_REGION);
    // The next region starts at the beginning of the ring.
    for (int index = 0; self->workshares > 0 && index < WORKSHARES; index++)
        SET(team->workshares[index].lap, 0);
    self = team->outer;
    team->is_in_use = false;
    if (team->size == 1)
        dispose_of_team(team);
}

void __kmpc_fork_call(void *place, int count, void *body, ...) {
    if (count > MAX_SHARED)
        unsupported("an OpenMP region that shares more than 128 variables");
    struct region region = {body, count};
    va_list shared;
    va_start(shared, body);
    for (int index = 0; index < count; index++)
        region.shared[index] = va_arg(shared, void *);
    va_end(shared);

    begin_region(&region, next_team_size());
    run_body(&region);
    end_region();
}

void __kmpc_serialized_parallel(void *place, int thread) { begin_region(NULL, 1); }
void __kmpc_end_serialized_parallel(void *place, int thread) { end_region(); }
void __kmpc_push_num_threads(void *place, int thread, int size) { requested_size = size; }

// Where a thread runs has no effect on which schedules there are.
void __kmpc_push_proc_bind(void *place, int thread, int policy) {}

// Unless the environment turns cancellation on, OpenMP ignores it.
int __kmpc_cancel(void *place, int thread, int construct) {
    if (omp_get_cancellation())
        unsupported("`omp cancel` under OMP_CANCELLATION");
    return false;
}

int __kmpc_cancellationpoint(void *place, int thread, int construct) { return false; }

int __kmpc_cancel_barrier(void *place, int thread) {
    barrier();
    return false;
}
