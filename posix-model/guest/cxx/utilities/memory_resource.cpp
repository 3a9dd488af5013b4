// Memory resources. The pools pool nothing: each block comes from upstream and goes back there, so
// that overflows and stale pointers are seen.

#include <memory_resource>
#include <mutex>

namespace {

using std::pmr::memory_resource;

struct HeapResource : memory_resource {
    void *do_allocate(size_t size, size_t alignment) override {
        return operator new(size, std::align_val_t(alignment));
    }

    void do_deallocate(void *block, size_t size, size_t alignment) override {
        operator delete(block, size, std::align_val_t(alignment));
    }

    bool do_is_equal(const memory_resource &other) const noexcept override { return this == &other; }
};

struct NullResource : HeapResource {
    void *do_allocate(size_t, size_t) override { throw std::bad_alloc(); }
    void do_deallocate(void *, size_t, size_t) override {}
};

[[clang::no_destroy]] HeapResource heap_resource;
[[clang::no_destroy]] NullResource null_resource;
memory_resource *default_resource = &heap_resource;

// A block from upstream, after a pointer to this record. Records last until the resource is
// released, so adding one is the only change to their list, and needs no lock.
struct Loan {
    Loan *earlier;
    char *start;
    size_t size, alignment;

    static Loan *take(memory_resource *upstream, size_t size, size_t alignment) {
        alignment = std::max(alignment, sizeof(Loan *));
        if (__builtin_add_overflow(size, alignment, &size))
            throw std::bad_alloc();
        auto *start = static_cast<char *>(upstream->allocate(size, alignment));
        auto *loan = new (malloc(sizeof(Loan))) Loan{nullptr, start, size, alignment};
        return of(loan->block()) = loan;
    }

    static Loan *&of(void *block) { return static_cast<Loan **>(block)[-1]; }
    void *block() { return start + alignment; }

    void repay(memory_resource *upstream) {
        if (start)
            upstream->deallocate(std::__exchange(start, nullptr), size, alignment);
    }
};

template <class Head> Loan *&loans(Head *&head) { return reinterpret_cast<Loan *&>(head); }

void *borrow(Loan *&newest, memory_resource *upstream, size_t size, size_t alignment) {
    Loan *loan = Loan::take(upstream, size, alignment);
    loan->earlier = std::__exchange(newest, loan);
    return loan->block();
}

void repay_all(Loan *&newest, memory_resource *upstream) {
    while (newest) {
        newest->repay(upstream);
        free(std::__exchange(newest, newest->earlier));
    }
}

// Any upstream but the heap may rely on being called by one thread at a time.
std::unique_lock<std::shared_mutex> lock_upstream(std::pmr::synchronized_pool_resource &pool) {
    if (pool.upstream_resource() == &heap_resource)
        return {};
    return std::unique_lock(pool._M_mx);
}

} // namespace

namespace std::pmr {

memory_resource::~memory_resource() = default;
memory_resource *new_delete_resource() noexcept { return &heap_resource; }
memory_resource *null_memory_resource() noexcept { return &null_resource; }

memory_resource *get_default_resource() noexcept {
    return __atomic_load_n(&default_resource, __ATOMIC_ACQUIRE);
}

memory_resource *set_default_resource(memory_resource *next) noexcept {
    return __atomic_exchange_n(&default_resource, next ? next : &heap_resource, __ATOMIC_ACQ_REL);
}

monotonic_buffer_resource::~monotonic_buffer_resource() { release(); }
void monotonic_buffer_resource::_M_release_buffers() noexcept {
    repay_all(loans(_M_head), _M_upstream);
}

void monotonic_buffer_resource::_M_new_buffer(size_t least, size_t alignment) {
    size_t size = std::max(least, _M_next_bufsiz);
    alignment = std::max(alignment, alignof(max_align_t));
    _M_current_buf = borrow(loans(_M_head), _M_upstream, size, alignment);
    _M_avail = size;
    _M_next_bufsiz = _S_next_bufsize(size);
}

struct __pool_resource::_BigBlock {};

__pool_resource::__pool_resource(const pool_options &options, memory_resource *upstream)
    : _M_opts{options.max_blocks_per_chunk ?: 1, options.largest_required_pool_block ?: 4096},
      _M_unpooled(upstream), _M_npools(0) {}

__pool_resource::~__pool_resource() {}

unsynchronized_pool_resource::unsynchronized_pool_resource(const pool_options &options,
                                                           memory_resource *upstream)
    : _M_impl(options, upstream) {}

unsynchronized_pool_resource::~unsynchronized_pool_resource() { release(); }
void unsynchronized_pool_resource::release() { repay_all(loans(_M_pools), upstream_resource()); }

void *unsynchronized_pool_resource::do_allocate(size_t size, size_t alignment) {
    return borrow(loans(_M_pools), upstream_resource(), size, alignment);
}

void unsynchronized_pool_resource::do_deallocate(void *block, size_t, size_t) {
    // A real pool changes here, so this must race with other uses of the resource.
    const_cast<_Pool *volatile &>(_M_pools) = _M_pools;
    Loan::of(block)->repay(upstream_resource());
}

synchronized_pool_resource::synchronized_pool_resource(const pool_options &options,
                                                       memory_resource *upstream)
    : _M_impl(options, upstream) {}

synchronized_pool_resource::~synchronized_pool_resource() { release(); }
void synchronized_pool_resource::release() { repay_all(loans(_M_tpools), upstream_resource()); }

void *synchronized_pool_resource::do_allocate(size_t size, size_t alignment) {
    auto lock = lock_upstream(*this);
    Loan *loan = Loan::take(upstream_resource(), size, alignment);
    loan->earlier = __atomic_exchange_n(&loans(_M_tpools), loan, __ATOMIC_RELAXED);
    return loan->block();
}

void synchronized_pool_resource::do_deallocate(void *block, size_t, size_t) {
    auto lock = lock_upstream(*this);
    Loan::of(block)->repay(upstream_resource());
}

} // namespace std::pmr
