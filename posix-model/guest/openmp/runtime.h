// OpenMP, on the interface that clang compiles to. The files of this folder are compiled as one, with
// this one first. What they do not define ends the run by name.
//
// The runtime must order just what OpenMP orders, or it would hide races. So its own lock orders
// nothing, and all that it shares without order goes through `GET` and `SET`, which the detector
// does not see. Each of OpenMP's edges is then one `release` and one `acquire`.

#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

// The model's part, from `src/guest/unseen.rs`. Only taking a lock is an event.
_Noreturn void unsupported(const char *what) __asm__("__forebode_unsupported");
void *allocate(size_t size) __asm__("__forebode_unseen_allocate");
void dispose(void *object) __asm__("__forebode_unseen_free");
void *load_unseen(const void *word) __asm__("__forebode_unseen_load");
void store_unseen(void *word, void *value) __asm__("__forebode_unseen_store");
void lock_unseen(long *lock, void *gate) __asm__("__forebode_unseen_lock");
void open_unseen(void *lock_or_gate) __asm__("__forebode_unseen_open");
void release(void *key) __asm__("__forebode_unseen_release");
void acquire(void *key) __asm__("__forebode_unseen_acquire");
void forget_releases(void *key) __asm__("__forebode_unseen_reset");
long choose(long count) __asm__("__forebode_choose");
void step_aside(void) __asm__("__forebode_step_aside");

// For fields of eight bytes. Those that are marked as shared change only under their team's lock.
#define GET(field) ((__typeof__(field))load_unseen(&(field)))
#define SET(field, value) store_unseen(&(field), (void *)(intptr_t)(value))

static long add(long *count, long change) {
    long sum = GET(*count) + change;
    SET(*count, sum);
    return sum;
}

enum { MAX_TEAM = 256, LISTED_LEVELS = 8, WORKSHARES = 8 };

// The values of `omp_sched_t`.
enum schedule { STATIC = 1, DYNAMIC, GUIDED, AUTO };

// The internal control variables, which each task inherits.
struct settings {
    // For the next region, and then for those inside it. Zero repeats the one before.
    int team_sizes[LISTED_LEVELS];
    int max_active_levels, thread_limit, chunk;
    enum schedule schedule;
    bool is_monotonic, is_dynamic;
    // Null stands for that of ordinary memory.
    struct allocator *allocator;
};

// The start of the block in which clang keeps a task's variables.
struct task_body {
    void *shared;
    int (*run)(int thread, struct task_body *);
    int part;
    int (*destroy)(int thread, struct task_body *);
};

struct task {
    // Its creator uses these until it hands the task over, and then the thread that runs it.
    struct settings settings;
    // Null for an implicit task, and for one that only stands for a wait.
    struct task_body *body;
    size_t own_size, shared_size;
    int flags;
    bool is_final, has_next_part, has_children;
    // Whether waits count it, and whether other threads can reach it. The first implies the second.
    bool is_counted, is_reachable;
    struct task *suspended;
    struct taskgroup *open_group;
    struct dependence **dependences;

    // Shared.
    struct team *team;
    // Null for an implicit task.
    struct task *parent;
    struct taskgroup *group;
    struct link *links;
    long link_count, blockers, children;
    // Its body, and its event if it is detached.
    long open_ends;
    // The block of its body, if it is detached.
    void *lasting_block;
    // One until it is complete, and one for each child that is still reachable.
    long references;
    struct task *older, *newer;
};

struct taskgroup {
    struct team *team;
    struct taskgroup *outer;
    struct reduction *reductions;
    int reduction_count;
    // Shared.
    long unfinished;
};

// What a team shares of one loop. All of it is shared.
struct workshare {
    // A team's workshares are a ring, and this is the parity of the lap that this one serves.
    long lap, departures;
    uint64_t next_iteration;
    long ordered_turn;
    // Of a doacross loop, whether each iteration has passed its source.
    long *posts;
};

// A member's claim to a workshare, which the previous lap may still be using.
struct ticket {
    struct workshare *workshare;
    long lap;
};

// Iterations are numbered from zero, whatever their bounds and step.
struct loop {
    enum schedule schedule;
    uint64_t start, count, chunk, chunks_taken, iteration;
    int64_t step;
    bool is_ordered, has_had_turn;
    struct ticket ticket;
};

struct doacross {
    struct ticket ticket;
    struct dimension *dimensions;
    int depth;
    long *posts;
};

// A thread's part in one team.
struct member {
    struct team *team;
    int number;
    pthread_t thread;
    struct task implicit, *task;
    // The `single` constructs since the last barrier, and the place in two laps of the workshares.
    long singles, workshares;
    struct loop loop;
    struct doacross doacross;

    // Shared. It sleeps as long as `awaited` is not null.
    long *awaited, awaited_value, help, has_work;
    struct task *waiting_task;
};

struct team {
    long lock;
    // A team of one needs no lock, until it has a task that another thread can complete.
    bool needs_lock;
    // These change only between regions.
    long size;
    int level, active_level;
    struct member *outer;
    struct region *region;
    struct settings settings;
    // What a `copyprivate` hands out.
    void *broadcast;
    // Only its primary thread uses these.
    struct team *next;
    int thread_count;
    bool is_in_use;

    // Shared. A barrier opens when no member and no task is `unfinished`.
    long unfinished, round, singles, queued;
    // Which `enum barrier` the members have come to in this round, or zero.
    long meeting;
    // Keys for the barriers of even and odd rounds, so a slow leaver learns nothing of the next.
    char arrivals[2];
    struct task *oldest, *newest;
    struct workshare workshares[WORKSHARES];
    struct member *members[];
};

enum barrier { INSIDE_REGION = 1, END_OF_REGION };

// Which tasks a thread may run while it waits.
enum help { NO_TASKS, DESCENDANTS, ALL_TASKS };

// Its part in the innermost region, or null before its first use of OpenMP.
static __thread struct member *self;

static struct settings initial_settings(void);
static bool run_queued_task(enum help help);
static bool is_excluded(struct task *task);
static void forget_dependences(struct task *parent);
static void finish_reductions(struct taskgroup *group);
