/* The part of OpenMP's interface that forebode runs. It stands in where clang has no <omp.h>, and
 * its types are laid out as those of LLVM's runtime. */

#ifndef FOREBODE_OMP_H
#define FOREBODE_OMP_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void omp_set_num_threads(int size);
int omp_get_num_threads(void);
int omp_get_max_threads(void);
int omp_get_thread_num(void);
int omp_get_thread_limit(void);
int omp_get_num_procs(void);
int omp_in_parallel(void);
void omp_set_dynamic(int is_dynamic);
int omp_get_dynamic(void);
int omp_get_cancellation(void);

void omp_set_nested(int nests);
int omp_get_nested(void);
void omp_set_max_active_levels(int levels);
int omp_get_max_active_levels(void);
int omp_get_supported_active_levels(void);
int omp_get_level(void);
int omp_get_active_level(void);
int omp_get_ancestor_thread_num(int level);
int omp_get_team_size(int level);

__extension__ typedef enum omp_sched_t {
    omp_sched_static = 1,
    omp_sched_dynamic,
    omp_sched_guided,
    omp_sched_auto,
    omp_sched_monotonic = 0x80000000
} omp_sched_t;

void omp_set_schedule(omp_sched_t kind, int chunk);
void omp_get_schedule(omp_sched_t *kind, int *chunk);

typedef enum omp_sync_hint_t {
    omp_sync_hint_none = 0,
    omp_sync_hint_uncontended = 1,
    omp_sync_hint_contended = 2,
    omp_sync_hint_nonspeculative = 4,
    omp_sync_hint_speculative = 8,
    omp_lock_hint_none = 0,
    omp_lock_hint_uncontended = 1,
    omp_lock_hint_contended = 2,
    omp_lock_hint_nonspeculative = 4,
    omp_lock_hint_speculative = 8
} omp_sync_hint_t, omp_lock_hint_t;

typedef struct omp_lock_t {
    void *__state;
} omp_lock_t;

void omp_init_lock(omp_lock_t *lock);
void omp_init_lock_with_hint(omp_lock_t *lock, omp_sync_hint_t hint);
void omp_destroy_lock(omp_lock_t *lock);
void omp_set_lock(omp_lock_t *lock);
void omp_unset_lock(omp_lock_t *lock);
int omp_test_lock(omp_lock_t *lock);

typedef struct omp_nest_lock_t {
    void *__state;
} omp_nest_lock_t;

void omp_init_nest_lock(omp_nest_lock_t *lock);
void omp_init_nest_lock_with_hint(omp_nest_lock_t *lock, omp_sync_hint_t hint);
void omp_destroy_nest_lock(omp_nest_lock_t *lock);
void omp_set_nest_lock(omp_nest_lock_t *lock);
void omp_unset_nest_lock(omp_nest_lock_t *lock);
int omp_test_nest_lock(omp_nest_lock_t *lock);

typedef void *omp_depend_t;
__extension__ typedef enum omp_event_handle_t { __omp_widest_event = ~0UL } omp_event_handle_t;

void omp_fulfill_event(omp_event_handle_t event);
int omp_in_final(void);
int omp_in_explicit_task(void);
int omp_get_max_task_priority(void);

double omp_get_wtime(void);
double omp_get_wtick(void);

int omp_get_num_devices(void);
int omp_get_device_num(void);
int omp_get_initial_device(void);
int omp_is_initial_device(void);
int omp_get_num_teams(void);
int omp_get_team_num(void);

/* Clang looks all of these up by name. */
__extension__ typedef enum omp_allocator_handle_t {
    omp_null_allocator,
    omp_default_mem_alloc,
    omp_large_cap_mem_alloc,
    omp_const_mem_alloc,
    omp_high_bw_mem_alloc,
    omp_low_lat_mem_alloc,
    omp_cgroup_mem_alloc,
    omp_pteam_mem_alloc,
    omp_thread_mem_alloc,
    __omp_widest_allocator = ~0UL
} omp_allocator_handle_t;

#ifdef __cplusplus
void *omp_alloc(size_t size, omp_allocator_handle_t allocator = omp_null_allocator);
void omp_free(void *block, omp_allocator_handle_t allocator = omp_null_allocator);
}
#else
void *omp_alloc(size_t size, omp_allocator_handle_t allocator);
void omp_free(void *block, omp_allocator_handle_t allocator);
#endif

#endif
