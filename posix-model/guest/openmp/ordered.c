// Order among the iterations of a loop: `ordered` regions, and the dependences of a doacross loop.

static long *lock_in_turn(struct loop *loop) {
    long *turn = &lock_workshare(loop->ticket)->ordered_turn;
    await(turn, loop->iteration, NO_TASKS);
    return turn;
}

void __kmpc_ordered(void *place, int thread) {
    struct loop *loop = &current()->loop;
    if (!loop->is_ordered)
        return;
    acquire(lock_in_turn(loop));
    unlock(self->team);
}

static void pass_turn(struct loop *loop, bool has_run_region) {
    long *turn = lock_in_turn(loop);
    if (has_run_region)
        release(turn);
    announce(self->team, turn, loop->iteration + 1);
    unlock(self->team);
}

void __kmpc_end_ordered(void *place, int thread) {
    if (self->loop.is_ordered)
        pass_turn(&self->loop, true);
    self->loop.has_had_turn = true;
}

// As in LLVM's runtime, an iteration that has no ordered region waits for its turn all the same.
// That orders none of its accesses.
static void end_iteration(struct loop *loop) {
    if (loop->is_ordered && !loop->has_had_turn)
        pass_turn(loop, false);
    loop->has_had_turn = false;
    loop->iteration++;
}

void __kmpc_dispatch_fini_4(void *place, int thread) { end_iteration(&self->loop); }
void __kmpc_dispatch_fini_4u(void *place, int thread) { end_iteration(&self->loop); }
void __kmpc_dispatch_fini_8(void *place, int thread) { end_iteration(&self->loop); }
void __kmpc_dispatch_fini_8u(void *place, int thread) { end_iteration(&self->loop); }

// One loop of a nest. Clang numbers its iterations from zero by one.
struct dimension {
    int64_t start, count, step;
};

void __kmpc_doacross_init(void *place, int thread, int depth, struct dimension *dimensions) {
    struct doacross *nest = &current()->doacross;
    if (self->team->size == 1)
        return;
    *nest = (struct doacross){next_ticket(), allocate(depth * sizeof *dimensions), depth};
    size_t iterations = 1;
    for (int level = 0; level < depth; level++) {
        if (dimensions[level].start != 0 || dimensions[level].step != 1)
            unsupported("a doacross loop that is not numbered as clang does it");
        nest->dimensions[level] = dimensions[level];
        iterations *= dimensions[level].count > 0 ? dimensions[level].count : 0;
    }
    struct workshare *workshare = lock_workshare(nest->ticket);
    if (!GET(workshare->posts))
        SET(workshare->posts, allocate(iterations * sizeof *nest->posts));
    nest->posts = GET(workshare->posts);
    unlock(self->team);
}

// Null if there is no such iteration, or no other thread to wait for.
static long *post_of(const int64_t *indices) {
    struct doacross *nest = &self->doacross;
    size_t position = 0;
    for (int level = 0; level < nest->depth; level++) {
        if (indices[level] < 0 || indices[level] >= nest->dimensions[level].count)
            return NULL;
        position = position * nest->dimensions[level].count + indices[level];
    }
    return nest->posts ? &nest->posts[position] : NULL;
}

void __kmpc_doacross_wait(void *place, int thread, const int64_t *indices) {
    long *post = post_of(indices);
    if (!post)
        return;
    lock(self->team);
    await(post, true, NO_TASKS);
    acquire(post);
    unlock(self->team);
}

void __kmpc_doacross_post(void *place, int thread, const int64_t *indices) {
    long *post = post_of(indices);
    if (!post)
        return;
    lock(self->team);
    release(post);
    announce(self->team, post, true);
    unlock(self->team);
}

void __kmpc_doacross_fini(void *place, int thread) {
    struct doacross *nest = &self->doacross;
    if (!nest->posts)
        return;
    leave_workshare(lock_workshare(nest->ticket));
    unlock(self->team);
    dispose(nest->dimensions);
    *nest = (struct doacross){0};
}
