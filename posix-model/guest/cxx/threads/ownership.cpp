// The little of `shared_ptr`, `function` and `bind` that is not in the headers.

#include <functional>
#include <memory>
#include <pthread.h>

namespace {

// The atomic functions on a `shared_ptr` lock it. Each address gets a mutex of its own while they
// last, since a shared one would order the users of unrelated pointers.
constexpr unsigned LOCK_COUNT = 256;
const void *locked_addresses[LOCK_COUNT];
pthread_mutex_t pointer_locks[LOCK_COUNT];

unsigned char lock_for(const void *address) {
    unsigned first = reinterpret_cast<size_t>(address) % 251;
    for (unsigned probe = 0; probe < LOCK_COUNT; probe++) {
        unsigned index = (first + probe) % LOCK_COUNT;
        const void *owner = nullptr;
        if (__atomic_compare_exchange_n(&locked_addresses[index], &owner, address, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
            owner == address)
            return index;
    }
    return first;
}

} // namespace

namespace std {

_Sp_locker::_Sp_locker(const void *address) noexcept : _Sp_locker(address, address) {}

// The second is the caller's own expected value, which needs no lock.
_Sp_locker::_Sp_locker(const void *address, const void *) noexcept : _M_key1(lock_for(address)) {
    pthread_mutex_lock(&pointer_locks[_M_key1]);
}

_Sp_locker::~_Sp_locker() { pthread_mutex_unlock(&pointer_locks[_M_key1]); }

bool _Sp_make_shared_tag::_S_eq(const type_info &type) noexcept {
    return type == typeid(_Sp_make_shared_tag);
}

bad_weak_ptr::~bad_weak_ptr() noexcept {}
const char *bad_weak_ptr::what() const noexcept { return "bad_weak_ptr"; }

bad_function_call::~bad_function_call() noexcept {}
const char *bad_function_call::what() const noexcept { return "bad_function_call"; }
void __throw_bad_function_call() { throw bad_function_call(); }

// Later headers define these themselves.
#if _GLIBCXX_RELEASE < 13
namespace placeholders {
#define SLOT(n) const _Placeholder<n> _##n{};
SLOT(1) SLOT(2) SLOT(3) SLOT(4) SLOT(5) SLOT(6) SLOT(7) SLOT(8) SLOT(9) SLOT(10) SLOT(11) SLOT(12)
SLOT(13) SLOT(14) SLOT(15) SLOT(16) SLOT(17) SLOT(18) SLOT(19) SLOT(20) SLOT(21) SLOT(22) SLOT(23)
SLOT(24) SLOT(25) SLOT(26) SLOT(27) SLOT(28) SLOT(29)
} // namespace placeholders
#endif

} // namespace std
