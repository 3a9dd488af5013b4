// `operator new` and `operator delete`. A program may replace any of them, so all are weak, and
// each calls the one that the standard says it does.

#include <stdlib.h>

#include "runtime.h"

namespace {

std::new_handler installed_new_handler;

void make_room() {
    std::new_handler handler = std::get_new_handler();
    if (!handler)
        throw std::bad_alloc();
    handler();
}

template <class Allocate> void *or_null(Allocate allocate) noexcept {
    try {
        return allocate();
    } catch (...) {
        return nullptr;
    }
}

} // namespace

namespace std {

const nothrow_t nothrow{};

new_handler set_new_handler(new_handler handler) noexcept {
    return __atomic_exchange_n(&installed_new_handler, handler, __ATOMIC_ACQ_REL);
}

new_handler get_new_handler() noexcept {
    return __atomic_load_n(&installed_new_handler, __ATOMIC_ACQUIRE);
}

} // namespace std

#define WEAK __attribute__((weak))
using Alignment = std::align_val_t;
using NoThrow = const std::nothrow_t &;

WEAK void *operator new(size_t size) {
    for (;; make_room())
        if (void *block = malloc(size))
            return block;
}

WEAK void *operator new(size_t size, Alignment alignment) {
    size_t boundary = size_t(alignment) < sizeof(void *) ? sizeof(void *) : size_t(alignment);
    for (void *block;; make_room())
        if (posix_memalign(&block, boundary, size) == 0)
            return block;
}

WEAK void *operator new[](size_t size) { return operator new(size); }
WEAK void *operator new[](size_t size, Alignment to) { return operator new(size, to); }

WEAK void *operator new(size_t size, NoThrow) noexcept {
    return or_null([=] { return operator new(size); });
}

WEAK void *operator new[](size_t size, NoThrow) noexcept {
    return or_null([=] { return operator new[](size); });
}

WEAK void *operator new(size_t size, Alignment to, NoThrow) noexcept {
    return or_null([=] { return operator new(size, to); });
}

WEAK void *operator new[](size_t size, Alignment to, NoThrow) noexcept {
    return or_null([=] { return operator new[](size, to); });
}

WEAK void operator delete(void *at) noexcept { free(at); }
WEAK void operator delete(void *at, size_t) noexcept { operator delete(at); }
WEAK void operator delete(void *at, NoThrow) noexcept { operator delete(at); }
WEAK void operator delete[](void *at) noexcept { operator delete(at); }
WEAK void operator delete[](void *at, size_t) noexcept { operator delete[](at); }
WEAK void operator delete[](void *at, NoThrow) noexcept { operator delete[](at); }
WEAK void operator delete(void *at, Alignment) noexcept { free(at); }
WEAK void operator delete(void *at, size_t, Alignment to) noexcept { operator delete(at, to); }
WEAK void operator delete(void *at, Alignment to, NoThrow) noexcept { operator delete(at, to); }
WEAK void operator delete[](void *at, Alignment to) noexcept { operator delete(at, to); }
WEAK void operator delete[](void *at, size_t, Alignment to) noexcept { operator delete[](at, to); }
WEAK void operator delete[](void *at, Alignment to, NoThrow) noexcept { operator delete[](at, to); }
