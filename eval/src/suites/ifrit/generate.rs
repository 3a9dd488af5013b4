//! Random programs that have no race, because each datum is only used under its own protection.
//!
//! Threads take turns at a few data, by means that are hard on IFRit: releases through pointers and
//! inside the C library, fences, and memory that is used again.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const PRELUDE: &str = r#"#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 3 };
struct datum {
    long a, b, row[4];
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    sem_t semaphore;
    atomic_int flag;
    int pipe[2];
    FILE *file;
} data[8];
pthread_barrier_t barrier;
int (*volatile unlock)(pthread_mutex_t *) = pthread_mutex_unlock;
pthread_once_t once = PTHREAD_ONCE_INIT;
long table;

void fill_table(void) { table = 7; sched_yield(); table++; }
__attribute__((noinline)) void bump(long *cell) { ++*cell; }
__attribute__((noinline)) long on_stack(long n) { long own = n; bump(&own); return own; }
void *helper(void *cell) { bump(cell); return 0; }
void let_go(struct datum *d) { pthread_mutex_unlock(&d->mutex); }
"#;

const MAIN: &str = r#"
int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, 0, THREADS);
    for (struct datum *d = data; d < data + 8; d++) {
        sem_init(&d->semaphore, 0, 1);
        if (pipe(d->pipe) || write(d->pipe[1], "", 1) != 1 || !(d->file = fopen("/dev/null", "w")))
            return 1;
    }
    for (long id = 0; id < THREADS; id++)
        pthread_create(&threads[id], 0, work, (void *)id);
    for (long id = 0; id < THREADS; id++)
        pthread_join(threads[id], 0);
    return data[0].a = 0;
}
"#;

/// Ways to take the datum `d`, and to give it up.
const PROTECTIONS: [[&str; 2]; 10] = [
    ["pthread_mutex_lock(&d->mutex);", "pthread_mutex_unlock(&d->mutex);"],
    ["pthread_mutex_lock(&d->mutex);", "unlock(&d->mutex);"],
    ["while (pthread_mutex_trylock(&d->mutex)) sched_yield();", "let_go(d);"],
    ["pthread_rwlock_wrlock(&d->rwlock);", "pthread_rwlock_unlock(&d->rwlock);"],
    ["sem_wait(&d->semaphore);", "sem_post(&d->semaphore);"],
    ["read(d->pipe[0], &token, 1);", "write(d->pipe[1], &token, 1);"],
    ["flockfile(d->file);", "funlockfile(d->file);"],
    [
        "while (atomic_exchange_explicit(&d->flag, 1, memory_order_acquire)) sched_yield();",
        "atomic_store_explicit(&d->flag, 0, memory_order_release);",
    ],
    [
        "while (atomic_exchange_explicit(&d->flag, 1, memory_order_relaxed)) sched_yield(); \
         atomic_thread_fence(memory_order_acquire);",
        "atomic_thread_fence(memory_order_release); \
         atomic_store_explicit(&d->flag, 0, memory_order_relaxed);",
    ],
    [
        "pthread_barrier_wait(&barrier); if (id == round % THREADS) {",
        "} pthread_barrier_wait(&barrier);",
    ],
];

const GUARDED: [&str; 8] = [
    "d->a++;",
    "sum += d->b;",
    "d->b = sum;",
    "if (sum & 1) d->a = 1; else d->b = 2;",
    "for (int i = 0; i < round % 5; i++) d->row[i] += d->a;",
    "bump(&d->row[sum & 3]);",
    "sched_yield();",
    "if (round == 3) { pthread_t t; pthread_create(&t, 0, helper, &d->a); pthread_join(t, 0); }",
];

const PRIVATE: [&str; 5] = [
    "sched_yield();",
    "sum += on_stack(sum);",
    "{ long *p = malloc(2000); *p = sum; bump(p); sum = *p; free(p); sched_yield(); }",
    "pthread_once(&once, fill_table); sum += table;",
    "",
];

pub fn race_free_program(seed: u64) -> String {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let protections: Vec<_> = PROTECTIONS.sample(&mut random, 4).collect();
    let mut body = String::new();
    for _ in 0..random.random_range(4..9) {
        let index = random.random_range(0..protections.len());
        let [take, give] = protections[index];
        let mut pick = |among: &[&str], most| -> String {
            let count = random.random_range(1..=most);
            among.sample(&mut random, count).map(|line| format!("{line}\n")).collect()
        };
        let (inside, after) = (pick(&GUARDED, 4), pick(&PRIVATE, 2));
        body += &format!("d = &data[{index}];\n{take}\n{inside}{give}\n{after}");
    }
    format!(
        "{PRELUDE}\nvoid *work(void *argument) {{\n\
         long id = (long)argument;\nunsigned long sum = id;\nchar token;\nstruct datum *d;\n\
         for (int round = 0; round < 8; round++) {{\n{body}}}\nreturn (void *)sum;\n}}\n{MAIN}"
    )
}
