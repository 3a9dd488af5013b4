// Sharing out the iterations of a loop. To clang, `sections` are a static loop too.

// Clang's numbers for schedules.
enum {
    CHUNKED_CODE = 33,
    EVEN_CODE,
    DYNAMIC_CODE,
    GUIDED_CODE,
    RUNTIME_CODE,
    AUTO_CODE,
    SIMD_CODE = 45,
    FIRST_ORDERED_CODE = 65,
    LAST_ORDERED_CODE = 70,
    MODIFIER_BITS = 3 << 29
};

// Iterations, of which there may be none.
struct chunk {
    uint64_t first, count;
};

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }
static uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0); }

// Both bounds are included.
#define ITERATIONS(lower, upper, step)                                                             \
    ((step) > 0 ? (upper) < (lower) ? 0 : ((uint64_t)(upper) - (lower)) / (step) + 1               \
                : (lower) < (upper) ? 0 : ((uint64_t)(lower) - (upper)) / -(uint64_t)(step) + 1)

// Of so many `parts` that differ by one iteration at most.
static struct chunk even_part(uint64_t count, uint64_t parts, uint64_t index) {
    uint64_t each = count / parts, extra = count % parts;
    return (struct chunk){index * each + least(index, extra), each + (index < extra)};
}

// A static loop that has no chunk size is split evenly.
static struct loop plan_loop(int code, uint64_t start, int64_t step, uint64_t count, int64_t chunk) {
    struct loop loop = {.start = start, .step = step, .count = count, .chunk = chunk > 0 ? chunk : 1};
    long size = current()->team->size;
    code &= ~MODIFIER_BITS;
    loop.is_ordered = code >= FIRST_ORDERED_CODE && code <= LAST_ORDERED_CODE;
    switch (loop.is_ordered ? code - FIRST_ORDERED_CODE + CHUNKED_CODE : code) {
    case CHUNKED_CODE: loop.schedule = STATIC; break;
    case EVEN_CODE: loop.schedule = STATIC, loop.chunk = 0; break;
    case DYNAMIC_CODE: loop.schedule = DYNAMIC; break;
    case GUIDED_CODE: loop.schedule = GUIDED; break;
    case AUTO_CODE: loop.schedule = AUTO; break;
    case RUNTIME_CODE: loop.schedule = settings()->schedule, loop.chunk = settings()->chunk; break;
    case SIMD_CODE:
        loop.schedule = STATIC;
        loop.chunk *= divide_up(divide_up(count, size), loop.chunk);
        break;
    default: unsupported("this schedule of an OpenMP loop");
    }
    if (size == 1)
        loop.schedule = STATIC, loop.chunk = 0, loop.is_ordered = false;
    loop.chunk = least(loop.chunk, count);
    return loop;
}

static uint64_t value_at(struct loop *loop, uint64_t iteration) {
    return loop->start + iteration * loop->step;
}

static bool ends_loop(struct loop *loop, struct chunk chunk) {
    return chunk.count > 0 && chunk.first + chunk.count == loop->count;
}

static struct chunk next_static_chunk(struct loop *loop) {
    uint64_t size = self->team->size, index = loop->chunks_taken++ * size + self->number;
    if (index >= (loop->chunk ? divide_up(loop->count, loop->chunk) : size))
        return (struct chunk){loop->count, 0};
    if (!loop->chunk)
        return even_part(loop->count, size, index);
    return (struct chunk){index * loop->chunk, least(loop->chunk, loop->count - index * loop->chunk)};
}

// With `nowait`, members can be in different loops. All come to them in the same order.
static struct ticket next_ticket(void) {
    long place = self->workshares;
    self->workshares = (place + 1) % (2 * WORKSHARES);
    return (struct ticket){&self->team->workshares[place % WORKSHARES], place / WORKSHARES};
}

static struct workshare *lock_workshare(struct ticket ticket) {
    lock(self->team);
    await(&ticket.workshare->lap, ticket.lap, NO_TASKS);
    return ticket.workshare;
}

// The last to leave clears it for the next lap.
static void leave_workshare(struct workshare *workshare) {
    if (add(&workshare->departures, 1) < self->team->size)
        return;
    SET(workshare->departures, 0);
    SET(workshare->next_iteration, 0);
    SET(workshare->ordered_turn, 0);
    forget_releases(&workshare->ordered_turn);
    if (GET(workshare->posts))
        dispose(GET(workshare->posts));
    SET(workshare->posts, NULL);
    announce(self->team, &workshare->lap, !GET(workshare->lap));
}

// It goes to whoever asks first. `auto` is `guided`.
static struct chunk next_shared_chunk(struct loop *loop) {
    struct team *team = self->team;
    struct workshare *workshare = lock_workshare(loop->ticket);
    uint64_t first = GET(workshare->next_iteration), left = loop->count - first;
    uint64_t share = loop->schedule == DYNAMIC ? 0 : divide_up(left, 2 * team->size);
    uint64_t count = least(share > loop->chunk ? share : loop->chunk, left);
    SET(workshare->next_iteration, first + count);
    if (count == 0)
        leave_workshare(workshare);
    unlock(team);
    if (count > 0)
        let_others_take_work(team);
    return (struct chunk){first, count};
}

static void begin_dispatch(struct loop loop) {
    if (loop.schedule != STATIC || loop.is_ordered)
        loop.ticket = next_ticket();
    self->loop = loop;
}

static struct chunk dispatch(struct loop *loop) {
    struct chunk chunk = loop->schedule == STATIC ? next_static_chunk(loop) : next_shared_chunk(loop);
    if (chunk.count == 0 && loop->schedule == STATIC && loop->is_ordered) {
        leave_workshare(lock_workshare(loop->ticket));
        unlock(self->team);
    }
    loop->iteration = chunk.first;
    return chunk;
}

// Clang steps through a static loop itself, from a member's first chunk and the stride to its next.
static struct chunk first_static_chunk(struct loop *loop, int *has_last, uint64_t *stride) {
    if (loop->schedule != STATIC)
        unsupported("this schedule of an OpenMP loop");
    struct chunk chunk = next_static_chunk(loop);
    uint64_t size = self->team->size, chunks = loop->chunk ? divide_up(loop->count, loop->chunk) : 0;
    *has_last = chunks ? (chunks - 1) % size == self->number : ends_loop(loop, chunk);
    *stride = (chunks > size ? size * loop->chunk : loop->count) * loop->step;
    return chunk;
}

#define LOOP_CALLS(suffix, type, signed_type)                                                      \
    void __kmpc_for_static_init_##suffix(void *place, int thread, int code, int *has_last,         \
                                         type *lower, type *upper, signed_type *stride,            \
                                         signed_type step, signed_type size) {                     \
        struct loop loop = plan_loop(code, *lower, step, ITERATIONS(*lower, *upper, step), size);  \
        uint64_t wide_stride;                                                                      \
        struct chunk chunk = first_static_chunk(&loop, has_last, &wide_stride);                    \
        *lower = value_at(&loop, chunk.first);                                                     \
        *upper = value_at(&loop, chunk.first + chunk.count - 1);                                   \
        *stride = wide_stride;                                                                     \
    }                                                                                              \
    void __kmpc_dispatch_init_##suffix(void *place, int thread, int code, type lower, type upper,  \
                                       signed_type step, signed_type size) {                       \
        begin_dispatch(plan_loop(code, lower, step, ITERATIONS(lower, upper, step), size));        \
    }                                                                                              \
    int __kmpc_dispatch_next_##suffix(void *place, int thread, int *has_last, type *lower,         \
                                      type *upper, signed_type *stride) {                          \
        struct loop *loop = &self->loop;                                                           \
        struct chunk chunk = dispatch(loop);                                                       \
        if (chunk.count == 0)                                                                      \
            return false;                                                                          \
        *has_last = ends_loop(loop, chunk);                                                        \
        *lower = value_at(loop, chunk.first);                                                      \
        *upper = value_at(loop, chunk.first + chunk.count - 1);                                    \
        *stride = loop->step;                                                                      \
        return true;                                                                               \
    }

LOOP_CALLS(4, int32_t, int32_t)
LOOP_CALLS(4u, uint32_t, int32_t)
LOOP_CALLS(8, int64_t, int64_t)
LOOP_CALLS(8u, uint64_t, int64_t)

// A member has left a loop by the time that clang says so.
void __kmpc_for_static_fini(void *place, int thread) {}
void __kmpc_dispatch_deinit(void *place, int thread) {}
