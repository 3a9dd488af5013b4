// What all parts of the C++ runtime share.
//
// The runtime runs under the race detector like any other code. So it writes nothing that threads
// share without the program's knowledge, and synchronises only where the standard says that it does.
#pragma once

#include <new>

// Ends the run with "`what` is not modelled".
extern "C" [[noreturn]] void __forebode_unsupported(const char *what) noexcept;

namespace forebode {

// Room for an object that is never destroyed, since threads and destructors may outlive `main`.
template <class T> struct Immortal {
    alignas(T) char bytes[sizeof(T)];

    template <class... Arguments> T &create(Arguments... arguments) {
        return *new (bytes) T(arguments...);
    }

    T &operator*() { return *reinterpret_cast<T *>(bytes); }
};

inline void add_reference(int &count) { __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED); }

// Returns whether it was the last. Only that one acquires, so other owners stay unordered.
inline bool drop_reference(int &count) {
    if (__atomic_fetch_sub(&count, 1, __ATOMIC_RELEASE) != 1)
        return false;
    __atomic_load_n(&count, __ATOMIC_ACQUIRE);
    return true;
}

} // namespace forebode
