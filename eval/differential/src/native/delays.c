// Delays the threads of a program at the points that were put before its accesses and calls.
#define _GNU_SOURCE
#include "delays.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum point { EFFECT, LOAD, CREATE, CREATED, JOIN }; // As in points.rs
enum { NOBODY = -1, LONGEST_STREAK = 64 };

static struct plan *plan;
static atomic_int arrived, created, ended, is_creating, main_joins;
static pthread_key_t exit_hook;
static _Thread_local int self = NOBODY;
static _Thread_local unsigned long random_state;
static _Thread_local unsigned streak;

static unsigned random_below(unsigned bound) {
    random_state = random_state * 6364136223846793005ul + 1442695040888963407ul;
    return (random_state >> 33) % bound;
}

static void nap(void) { syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, NULL); }

// Turns: one thread runs while the others are delayed.

static atomic_int runner;
static atomic_uint progress;
static atomic_int is_waiting[MAX_THREADS];

// A runner that passes no point has blocked, or loops without one. It loses its turn.
static void await_turn(void) {
    is_waiting[self] = 1;
    for (int seen; (seen = runner) != self;) {
        unsigned before = progress;
        int is_delayed = plan->was_reached && self == plan->thread;
        struct timespec patience = {.tv_nsec = is_delayed ? 1000000 : 300000};
        int is_free = seen == NOBODY ||
                      (syscall(SYS_futex, &runner, FUTEX_WAIT_PRIVATE, seen, &patience) &&
                       errno == ETIMEDOUT && progress == before && !is_creating);
        if (is_free) atomic_compare_exchange_strong(&runner, &seen, self);
    }
    is_waiting[self] = 0;
    progress++;
}

static void give_turn(int next) {
    progress++;
    runner = next;
    syscall(SYS_futex, &runner, FUTEX_WAKE_PRIVATE, MAX_THREADS);
}

// Any waiting thread, or nobody. The one with the one delay is first before it, and last after it.
static int successor(int spins) {
    int chosen = NOBODY, special = plan->style == ONE_DELAY ? plan->thread : NOBODY;
    for (int i = 0, first = random_below(MAX_THREADS); i < MAX_THREADS; i++) {
        int thread = (first + i) % MAX_THREADS;
        if (is_waiting[thread] && thread != special) chosen = thread;
    }
    if (special == NOBODY || !is_waiting[special]) return chosen;
    // Always passing it over would let two spinning threads starve it.
    int is_its_turn = !plan->was_reached || chosen == NOBODY || (spins && random_below(2));
    return is_its_turn ? special : chosen;
}

static int wants_to_pause(void) {
    static const unsigned odds[] = {2, 3, 5, 8};
    static unsigned points;
    if (plan->style == RANDOM_DELAYS) return !random_below(odds[plan->number % 4]);
    if (plan->was_reached || created == ended) return 0;
    if (self != plan->thread) return is_waiting[plan->thread];
    return plan->was_reached = points++ == plan->number;
}

static void take_turns(void) {
    await_turn();
    int spins = ++streak == LONGEST_STREAK;
    if (!spins && !wants_to_pause()) return;
    int next = successor(spins);
    streak = 0;
    if (next != NOBODY) give_turn(next);
    if (spins) nap();
    await_turn();
}

static void leave_turns(void) {
    streak = 0;
    if (runner == self) give_turn(successor(0));
}

// Lockstep: two threads start their stores and calls at the same moment, on two cores. Loads are
// not delayed, so that they can pass stores. This shows store buffers and torn library calls.

static atomic_uint tickets;
static cpu_set_t cores;

static void take_own_core(void) {
    int skip = (self + plan->number) % CPU_COUNT(&cores), core = 0;
    while (!CPU_ISSET(core, &cores) || skip--) core++;
    cpu_set_t own = {0};
    CPU_SET(core, &own);
    sched_setaffinity(0, sizeof own, &own);
}

static int has_company(void) { return created - ended + !main_joins >= 2; }

// Stores leave the buffer in order, so those of the program wait behind these, which miss the cache.
static void clog_store_buffer(void) {
    static _Alignas(64) char lines[MAX_THREADS][8][64];
    for (int i = 0; i < 8; i++) {
        __builtin_ia32_clflush(lines[self][i]);
        *(volatile char *)lines[self][i] = 1;
    }
}

static void meet(enum point point) {
    if (++streak % LONGEST_STREAK == 0) nap();
    // Skipping some meetings varies which operations are paired, and leaves stores in the buffer.
    if (point == LOAD || !has_company() || random_below(3) == 0) return;
    unsigned ticket = tickets++, alone = ticket + 1;
    if (ticket % 2 == 0) {
        unsigned long deadline = __builtin_ia32_rdtsc() + 400000;
        while (tickets == alone && has_company() && __builtin_ia32_rdtsc() < deadline) {}
        if (atomic_compare_exchange_strong(&tickets, &alone, ticket + 2)) nap();
    }
    for (volatile unsigned jitter = random_below(64); jitter; jitter--) {}
    clog_store_buffer();
}

static void on_exit_of_thread(void *unused) {
    ended++;
    leave_turns();
}

static void arrive(void) {
    self = arrived;
    random_state = (plan->number * MAX_THREADS + self + 1) * 0x9e3779b97f4a7c15ul;
    pthread_setspecific(exit_hook, &exit_hook);
    if (plan->style == LOCKSTEP) take_own_core();
    is_waiting[self] = self > 0;
    arrived++;
    // Threads in lockstep would otherwise be done before the next is created.
    for (int i = 0; plan->style == LOCKSTEP && self && !main_joins && !tickets && i < 20; i++) nap();
}

void start_delays(struct plan *chosen) {
    plan = chosen;
    prctl(PR_SET_TIMERSLACK, 1000);
    sched_getaffinity(0, sizeof cores, &cores);
    pthread_key_create(&exit_hook, on_exit_of_thread);
    arrive();
}

void delay_point(enum point point) {
    int saved = errno;
    if (self == NOBODY) arrive();
    if (point == CREATE) {
        created++;
        is_creating = 1;
    } else if (point == CREATED) {
        // So threads are numbered in the order of their creation, and all compete from the start.
        while (arrived <= created) nap();
        progress++;
        is_creating = 0;
    } else if (point == JOIN) {
        main_joins = 1;
        leave_turns();
    } else if (plan->style == LOCKSTEP) {
        meet(point);
    } else {
        take_turns();
    }
    errno = saved;
}

// Stands in for `pthread_cond_wait`, which may return for no reason but does so too rarely to see.
int wait_or_wake_spuriously(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    if (plan->style != RANDOM_DELAYS || random_below(2)) return pthread_cond_wait(condition, mutex);
    pthread_mutex_unlock(mutex);
    delay_point(EFFECT);
    return pthread_mutex_lock(mutex);
}
