// What one thread does at a time, or alone: `critical`, locks, reductions, `single` and `masked`.

// Clang gives each name 32 zeroed bytes, which is all that a mutex of the default kind uses.
void __kmpc_critical(void *place, int thread, void *name) { pthread_mutex_lock(name); }
void __kmpc_end_critical(void *place, int thread, void *name) { pthread_mutex_unlock(name); }

void __kmpc_critical_with_hint(void *place, int thread, void *name, unsigned hint) {
    pthread_mutex_lock(name);
}

// The program's own lock is a pointer to this.
struct user_lock {
    pthread_mutex_t mutex;
    // Of a nestable lock. As in LLVM's runtime, its owner is a thread and not a task.
    void *owner;
    int depth;
};

static void init_lock(struct user_lock **lock) { *lock = allocate(sizeof **lock); }

static void destroy_lock(struct user_lock **lock) {
    pthread_mutex_destroy(&(*lock)->mutex);
    dispose(*lock);
}

void omp_init_lock(struct user_lock **lock) { init_lock(lock); }
void omp_init_lock_with_hint(struct user_lock **lock, int hint) { init_lock(lock); }
void omp_destroy_lock(struct user_lock **lock) { destroy_lock(lock); }
void omp_set_lock(struct user_lock **lock) { pthread_mutex_lock(&(*lock)->mutex); }
void omp_unset_lock(struct user_lock **lock) { pthread_mutex_unlock(&(*lock)->mutex); }
int omp_test_lock(struct user_lock **lock) { return pthread_mutex_trylock(&(*lock)->mutex) == 0; }

static bool owns(struct user_lock *lock) { return GET(lock->owner) == &self; }

// Returns the new depth, or zero if `take` fails.
static int nest(struct user_lock *lock, int take(pthread_mutex_t *)) {
    if (!owns(lock) && take(&lock->mutex) != 0)
        return 0;
    SET(lock->owner, &self);
    return ++lock->depth;
}

void omp_init_nest_lock(struct user_lock **lock) { init_lock(lock); }
void omp_init_nest_lock_with_hint(struct user_lock **lock, int hint) { init_lock(lock); }
void omp_destroy_nest_lock(struct user_lock **lock) { destroy_lock(lock); }
void omp_set_nest_lock(struct user_lock **lock) { nest(*lock, pthread_mutex_lock); }
int omp_test_nest_lock(struct user_lock **lock) { return nest(*lock, pthread_mutex_trylock); }

// The mutex notices if it is another thread's.
void omp_unset_nest_lock(struct user_lock **handle) {
    struct user_lock *lock = *handle;
    if (owns(lock)) {
        if (--lock->depth > 0)
            return;
        SET(lock->owner, NULL);
    }
    pthread_mutex_unlock(&lock->mutex);
}

// The start of what clang says about the place of a call.
struct place {
    int reserved, flags;
};

// The caller adds its part to the total, in the way that the result names.
enum { PLAINLY = 1, ATOMICALLY = 2 };

// Clang's atomic code is relaxed, so unlike a lock it orders nothing else.
static int way_to_reduce(struct place *place) {
    enum { HAS_ATOMIC_CODE = 0x10 };
    return current()->team->size > 1 && place->flags & HAS_ATOMIC_CODE ? ATOMICALLY : PLAINLY;
}

static bool reduces_under_lock(struct place *place) {
    return way_to_reduce(place) == PLAINLY && self->team->size > 1;
}

int __kmpc_reduce_nowait(struct place *place, int thread, int count, size_t size, void *parts,
                         void *combine, void *name) {
    if (reduces_under_lock(place))
        pthread_mutex_lock(name);
    return way_to_reduce(place);
}

void __kmpc_end_reduce_nowait(struct place *place, int thread, void *name) {
    if (reduces_under_lock(place))
        pthread_mutex_unlock(name);
}

int __kmpc_reduce(struct place *place, int thread, int count, size_t size, void *parts,
                  void *combine, void *name) {
    return __kmpc_reduce_nowait(place, thread, count, size, parts, combine, name);
}

void __kmpc_end_reduce(struct place *place, int thread, void *name) {
    __kmpc_end_reduce_nowait(place, thread, name);
    barrier();
}

// The first to come takes it. Neither end of this or of `masked` orders anything.
int __kmpc_single(void *place, int thread) {
    struct team *team = current()->team;
    lock(team);
    bool is_first = GET(team->singles) == self->singles++;
    if (is_first)
        SET(team->singles, self->singles);
    unlock(team);
    return is_first;
}

void __kmpc_end_single(void *place, int thread) {}

void __kmpc_copyprivate(void *place, int thread, size_t size, void *variables,
                        void copy(void *to, void *from), int is_source) {
    struct team *team = current()->team;
    if (is_source)
        team->broadcast = variables;
    barrier();
    if (!is_source)
        copy(variables, team->broadcast);
    barrier();
}

int __kmpc_master(void *place, int thread) { return current()->number == 0; }
void __kmpc_end_master(void *place, int thread) {}
int __kmpc_masked(void *place, int thread, int filter) { return current()->number == filter; }
void __kmpc_end_masked(void *place, int thread) {}
