// Allocators. The machine has one kind of memory, so all take their blocks from the heap.

// The values of `omp_alloctrait_key_t` and `omp_alloctrait_value_t` that make a difference then.
enum { ALIGNMENT = 2, POOL_SIZE = 4, FALLBACK, FALLBACK_DATA };
enum { TO_DEFAULT = 11, TO_NULL, TO_ABORT, TO_ALLOCATOR };
// A handle of up to this value names a predefined allocator.
enum { DEFAULT_ALLOCATOR = 1, LAST_PREDEFINED = 1024 };
// What LLVM's runtime charges to a pool beside a block's size and alignment.
enum { BLOCK_OVERHEAD = 40 };

struct trait {
    int key;
    uintptr_t value;
};

struct allocator {
    // A pool of no size has no limit.
    size_t alignment, pool_size;
    uintptr_t fallback;
    struct allocator *other;
    // Shared, under `pools_lock`.
    long used;
};

// What a pool has paid for a block. All of it is shared, under `pools_lock`.
struct charge {
    // Inverted, so that a block which the program loses is seen to be lost.
    uintptr_t address;
    struct allocator *pool;
    long cost;
    struct charge *next;
};

static long pools_lock;
static struct charge *charges;

static bool is_predefined(struct allocator *handle) { return (uintptr_t)handle <= LAST_PREDEFINED; }

struct allocator *omp_init_allocator(void *space, int count, struct trait *traits) {
    struct allocator *allocator = allocate(sizeof *allocator);
    for (struct trait *trait = traits; trait < traits + count; trait++) {
        if (trait->value == UINTPTR_MAX)
            continue;
        switch (trait->key) {
        case ALIGNMENT: allocator->alignment = trait->value; break;
        case POOL_SIZE: allocator->pool_size = trait->value; break;
        case FALLBACK: allocator->fallback = trait->value; break;
        case FALLBACK_DATA: allocator->other = (struct allocator *)trait->value; break;
        }
    }
    return allocator;
}

void omp_destroy_allocator(struct allocator *allocator) {
    if (!is_predefined(allocator))
        dispose(allocator);
}

void omp_set_default_allocator(struct allocator *allocator) { settings()->allocator = allocator; }

struct allocator *omp_get_default_allocator(void) {
    if (getenv("OMP_ALLOCATOR"))
        unsupported("OMP_ALLOCATOR");
    return settings()->allocator ? settings()->allocator : (struct allocator *)DEFAULT_ALLOCATOR;
}

// Null if the pool has no room for it.
static void *take_from_pool(struct allocator *pool, size_t alignment, size_t size) {
    size_t cost = size + alignment + BLOCK_OVERHEAD;
    lock_unseen(&pools_lock, NULL);
    bool fits = cost > size && cost <= pool->pool_size - GET(pool->used);
    void *block = fits ? aligned_alloc(alignment, size) : NULL;
    if (block) {
        struct charge *charge = allocate(sizeof *charge);
        *charge = (struct charge){~(uintptr_t)block, pool, cost, GET(charges)};
        SET(charges, charge);
        add(&pool->used, cost);
    }
    open_unseen(&pools_lock);
    return block;
}

// Whoever has a block of a pool has seen that there are charges, so others need not take the lock.
static void refund(void *block) {
    if (!GET(charges))
        return;
    lock_unseen(&pools_lock, NULL);
    struct charge **link = &charges, *charge;
    while ((charge = GET(*link)) && GET(charge->address) != ~(uintptr_t)block)
        link = &charge->next;
    if (charge) {
        add(&GET(charge->pool)->used, -GET(charge->cost));
        SET(*link, GET(charge->next));
        dispose(charge);
    }
    open_unseen(&pools_lock);
}

void *omp_aligned_alloc(size_t alignment, size_t size, struct allocator *allocator) {
    if (size == 0)
        return NULL;
    if (!allocator)
        allocator = omp_get_default_allocator();
    if (alignment < sizeof(void *))
        alignment = sizeof(void *);
    if (!is_predefined(allocator) && alignment < allocator->alignment)
        alignment = allocator->alignment;
    if (is_predefined(allocator) || allocator->pool_size == 0)
        return aligned_alloc(alignment, size);
    void *block = take_from_pool(allocator, alignment, size);
    if (block || allocator->fallback == TO_NULL)
        return block;
    if (allocator->fallback == TO_ABORT)
        abort();
    return allocator->fallback == TO_ALLOCATOR ? omp_aligned_alloc(alignment, size, allocator->other)
                                               : aligned_alloc(alignment, size);
}

void *omp_aligned_calloc(size_t alignment, size_t count, size_t size, struct allocator *allocator) {
    if (__builtin_mul_overflow(count, size, &size))
        return NULL;
    void *block = omp_aligned_alloc(alignment, size, allocator);
    return block ? memset(block, 0, size) : NULL;
}

void *omp_alloc(size_t size, void *allocator) { return omp_aligned_alloc(0, size, allocator); }

void *omp_calloc(size_t count, size_t size, void *allocator) {
    return omp_aligned_calloc(0, count, size, allocator);
}

void omp_free(void *block, void *allocator) {
    refund(block);
    free(block);
}

void *omp_realloc(void *old, size_t size, void *allocator, void *old_allocator) {
    void *block = omp_alloc(size, allocator ? allocator : old_allocator);
    if (old && block)
        memcpy(block, old, size < malloc_usable_size(old) ? size : malloc_usable_size(old));
    if (block || size == 0)
        omp_free(old, old_allocator);
    return block;
}

void *__kmpc_alloc(int thread, size_t size, void *allocator) { return omp_alloc(size, allocator); }
void __kmpc_free(int thread, void *block, void *allocator) { omp_free(block, allocator); }

void *__kmpc_aligned_alloc(int thread, size_t alignment, size_t size, void *allocator) {
    return omp_aligned_alloc(alignment, size, allocator);
}
