// The core of OpenMP, on the interface that clang compiles to: parallel regions, static loops and
// sections, barriers, `critical`, `master`, `single` and reductions. All else is left undefined, so
// that using it ends the run by name.
//
// Each piece orders exactly what the specification says, as it is one pthreads primitive. A thread
// keeps its workers from one region to the next, which `threadprivate` variables rely on.

#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

_Noreturn void __forebode_unsupported(const char *what);

enum { MAX_SHARED = 32, MAX_TEAM = 64 };

// A region's body takes two thread numbers, and then a word for each variable that it shares.
#define EIGHT_WORDS void *, void *, void *, void *, void *, void *, void *, void *
#define EIGHT_OF(w) (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5], (w)[6], (w)[7]
typedef void body_fn(int *, int *, EIGHT_WORDS, EIGHT_WORDS, EIGHT_WORDS, EIGHT_WORDS);

struct team {
    body_fn *body;
    void *shared[MAX_SHARED];
    int size, default_size;
    pthread_barrier_t barrier;
    // How many `single` constructs some member has taken.
    unsigned singles;
};

// A thread's part in the innermost region that it is in.
struct member {
    // Null where it is alone.
    struct team *team;
    int number, default_size;
    // Whether this region, or one around it, has several threads.
    int is_active;
    unsigned singles;
    struct member *outer;
};

struct worker {
    pthread_t thread;
    sem_t start, done;
    int number;
    // Null tells it to end.
    struct team *team;
};

static __thread struct member self;
static __thread int requested_size;
static __thread struct worker *workers[MAX_TEAM];

int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *library);

WEAK int omp_get_thread_num(void) { return self.number; }
WEAK int omp_get_num_threads(void) { return self.team ? self.team->size : 1; }
WEAK int omp_get_num_procs(void) { return sysconf(_SC_NPROCESSORS_ONLN); }
WEAK void omp_set_num_threads(int size) { self.default_size = size > 0 ? size : 1; }
WEAK int __kmpc_global_thread_num(void *place) { return self.number; }
WEAK void __kmpc_push_num_threads(void *place, int id, int size) { requested_size = size; }

WEAK int omp_get_max_threads(void) {
    if (!self.default_size) {
        const char *setting = getenv("OMP_NUM_THREADS");
        self.default_size = setting && atoi(setting) > 0 ? atoi(setting) : omp_get_num_procs();
    }
    return self.default_size;
}

static void take_part(struct team *team, int number, int is_active) {
    struct member outer = self;
    self = (struct member){team, number, team->default_size, is_active || team->size > 1};
    void **w = team->shared;
    team->body(&number, &number, EIGHT_OF(w), EIGHT_OF(w + 8), EIGHT_OF(w + 16), EIGHT_OF(w + 24));
    self = outer;
}

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    for (wait_for(&worker->start); worker->team; wait_for(&worker->start)) {
        take_part(worker->team, worker->number, 1);
        sem_post(&worker->done);
    }
    return NULL;
}

// A thread that calls `exit` inside a region leaves its workers where they are.
static void dismiss(void *argument) {
    struct worker *worker = argument;
    if (self.is_active)
        return;
    workers[worker->number] = NULL;
    worker->team = NULL;
    sem_post(&worker->start);
    pthread_join(worker->thread, NULL);
    free(worker);
}

static struct worker *worker_numbered(int number) {
    if (!workers[number]) {
        struct worker *worker = workers[number] = calloc(1, sizeof *worker);
        worker->number = number;
        sem_init(&worker->start, 0, 0);
        sem_init(&worker->done, 0, 0);
        pthread_create(&worker->thread, NULL, work, worker);
        __cxa_thread_atexit_impl(dismiss, worker, NULL);
    }
    return workers[number];
}

// As by default in LLVM's runtime, a region inside an active one has one thread.
WEAK void __kmpc_fork_call(void *place, int count, body_fn *body, ...) {
    struct team team = {.body = body, .default_size = omp_get_max_threads()};
    team.size = self.is_active ? 1 : requested_size > 0 ? requested_size : team.default_size;
    requested_size = 0;
    if (count > MAX_SHARED)
        __forebode_unsupported("an OpenMP region that shares more than 32 variables");
    if (team.size > MAX_TEAM)
        __forebode_unsupported("an OpenMP team of more than 64 threads");
    va_list shared;
    va_start(shared, body);
    for (int index = 0; index < count; index++)
        team.shared[index] = va_arg(shared, void *);
    va_end(shared);

    pthread_barrier_init(&team.barrier, NULL, team.size);
    for (int number = 1; number < team.size; number++) {
        worker_numbered(number)->team = &team;
        sem_post(&workers[number]->start);
    }
    take_part(&team, 0, self.is_active);
    for (int number = 1; number < team.size; number++)
        wait_for(&workers[number]->done);
}

WEAK void __kmpc_serialized_parallel(void *place, int id) {
    struct member *outer = malloc(sizeof *outer);
    *outer = self;
    self = (struct member){NULL, 0, outer->default_size, outer->is_active, 0, outer};
    requested_size = 0;
}

WEAK void __kmpc_end_serialized_parallel(void *place, int id) {
    struct member *outer = self.outer;
    self = *outer;
    free(outer);
}

WEAK void __kmpc_barrier(void *place, int id) {
    if (self.team)
        pthread_barrier_wait(&self.team->barrier);
}

// The calling thread's first share of a loop, as offsets from its start.
struct share {
    uint64_t first, count, stride;
    int has_last;
};

// Clang numbers the iterations of every loop upwards by one.
static struct share share_of(int schedule, uint64_t total, uint64_t chunk) {
    enum { CHUNKED = 33, EVEN = 34, MODIFIERS = 3 << 29 };
    uint64_t size = omp_get_num_threads(), number = self.number;
    if ((schedule & ~MODIFIERS) == CHUNKED)
        return (struct share){number * chunk, chunk, size * chunk, (total - 1) / chunk % size == number};
    if ((schedule & ~MODIFIERS) != EVEN)
        __forebode_unsupported("this schedule of an OpenMP loop");
    uint64_t each = total / size, extra = total % size, count = each + (number < extra);
    uint64_t first = number * each + (number < extra ? number : extra);
    return (struct share){first, count, total, count > 0 && first + count == total};
}

#define STATIC_LOOP(suffix, type)                                                                  \
    WEAK void __kmpc_for_static_init_##suffix(void *place, int id, int schedule, int *has_last,    \
                                              type *lower, type *upper, type *stride, type step,   \
                                              type chunk) {                                        \
        struct share share = share_of(schedule, *upper - *lower + 1, chunk > 0 ? chunk : 1);       \
        *lower += share.first;                                                                     \
        *upper = *lower + share.count - 1;                                                         \
        *stride = share.stride;                                                                    \
        *has_last = share.has_last;                                                                \
    }

STATIC_LOOP(4, int32_t)
STATIC_LOOP(4u, uint32_t)
STATIC_LOOP(8, int64_t)
STATIC_LOOP(8u, uint64_t)

WEAK void __kmpc_for_static_fini(void *place, int id) {}

WEAK int __kmpc_master(void *place, int id) { return self.number == 0; }
WEAK void __kmpc_end_master(void *place, int id) {}

// The first to come takes it, which orders nothing.
WEAK int __kmpc_single(void *place, int id) {
    unsigned taken = self.singles++;
    return !self.team || __atomic_compare_exchange_n(&self.team->singles, &taken, taken + 1, 0,
                                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
WEAK void __kmpc_end_single(void *place, int id) {}

// Clang gives each name 32 zeroed bytes, which is all that a mutex of the default kind uses.
WEAK void __kmpc_critical(void *place, int id, void *name) { pthread_mutex_lock(name); }
WEAK void __kmpc_end_critical(void *place, int id, void *name) { pthread_mutex_unlock(name); }

// The result 1 has the caller add its own part to the total, here under a lock.
WEAK int __kmpc_reduce_nowait(void *place, int id, int count, size_t size, void *parts,
                              void *combine, void *name) {
    pthread_mutex_lock(name);
    return 1;
}
WEAK void __kmpc_end_reduce_nowait(void *place, int id, void *name) { pthread_mutex_unlock(name); }

WEAK int __kmpc_reduce(void *place, int id, int count, size_t size, void *parts, void *combine,
                       void *name) {
    return __kmpc_reduce_nowait(place, id, count, size, parts, combine, name);
}
WEAK void __kmpc_end_reduce(void *place, int id, void *name) {
    pthread_mutex_unlock(name);
    __kmpc_barrier(place, id);
}
