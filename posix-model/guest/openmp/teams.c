// Teams: their lock, how members wait for each other, and barriers.

static void add_member(struct team *team, int number) {
    struct member *member = team->members[number] = allocate(sizeof *member);
    member->team = member->implicit.team = team;
    member->number = number;
    member->task = &member->implicit;
    member->implicit.is_reachable = true;
}

static struct team *new_team(int capacity) {
    struct team *team = allocate(sizeof *team + capacity * sizeof *team->members);
    team->needs_lock = capacity > 1;
    team->size = team->unfinished = team->thread_count = 1;
    add_member(team, 0);
    return team;
}

static void dispose_of_team(struct team *team) {
    for (int number = 0; number < team->thread_count; number++)
        dispose(team->members[number]);
    dispose(team);
}

// A thread that OpenMP did not start is a team of its own.
static struct member *current(void) {
    if (!self) {
        self = new_team(1)->members[0];
        self->implicit.settings = initial_settings();
    }
    return self;
}

static void lock(struct team *team) {
    if (team->needs_lock)
        lock_unseen(&team->lock, NULL);
}

static void unlock(struct team *team) {
    if (team->needs_lock)
        open_unseen(&team->lock);
}

// Without this, one thread would take all the work in the natural schedule, and so hide its races.
static void let_others_take_work(struct team *team) {
    if (team->size > 1)
        step_aside();
}

// All that follows, up to `barrier`, needs the team's lock. This gives it up meanwhile.
static void await(long *word, long value, enum help help) {
    struct member *me = self;
    while (GET(*word) != value) {
        if (help != NO_TASKS && run_queued_task(help))
            continue;
        SET(me->awaited, word);
        SET(me->awaited_value, value);
        SET(me->help, help);
        SET(me->waiting_task, me->task);
        unlock(me->team);
        lock_unseen(&me->team->lock, &me->awaited);
    }
}

// Sets a word, and wakes those who await this value of it.
static void announce(struct team *team, long *word, long value) {
    SET(*word, value);
    for (long number = 0, size = GET(team->size); number < size; number++) {
        struct member *member = GET(team->members[number]);
        if (GET(member->awaited) == word && GET(member->awaited_value) == value)
            open_unseen(&member->awaited);
    }
}

static void count_down(struct team *team, long *count) {
    if (add(count, -1) == 0)
        announce(team, count, 0);
}

static void release_to_barrier(struct team *team) { release(&team->arrivals[GET(team->round)]); }

// The barrier has one member or task less to wait for.
static void count_off(struct team *team) {
    if (add(&team->unfinished, -1) > 0)
        return;
    SET(team->unfinished, GET(team->size));
    SET(team->singles, 0);
    SET(team->meeting, 0);
    announce(team, &team->round, !GET(team->round));
}

// A member that comes to another kind of barrier than the rest waits for ever, and so do they.
static void arrive(struct member *me, enum barrier kind) {
    long met = GET(me->team->meeting);
    if (met && met != kind)
        return;
    SET(me->team->meeting, kind);
    forget_dependences(&me->implicit);
    me->singles = 0;
    release_to_barrier(me->team);
    count_off(me->team);
}

static void meet(enum barrier kind) {
    struct team *team = current()->team;
    lock(team);
    long round = GET(team->round);
    arrive(self, kind);
    await(&team->round, !round, ALL_TASKS);
    acquire(&team->arrivals[round]);
    unlock(team);
}

static void barrier(void) { meet(INSIDE_REGION); }

void __kmpc_barrier(void *place, int thread) { barrier(); }
void __kmpc_flush(void *place) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

// Clang only hands this number back to the runtime, which has no use for it.
int __kmpc_global_thread_num(void *place) { return 0; }
