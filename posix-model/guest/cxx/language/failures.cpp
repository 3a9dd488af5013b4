// The exceptions that the language itself throws, and the ways in which it gives up.

#include <bits/functexcept.h>
#include <exception>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <typeinfo>

#include "runtime.h"

// Returns a block from `malloc`, or null.
extern "C" char *__forebode_demangle(const char *name) noexcept;

namespace __cxxabiv1 {
extern "C" std::type_info *__cxa_current_exception_type() noexcept;
extern "C" void *__cxa_begin_catch(void *exception) noexcept;
} // namespace __cxxabiv1

void __gnu_cxx::__verbose_terminate_handler() {
    if (std::type_info *type = __cxxabiv1::__cxa_current_exception_type()) {
        char *name = __forebode_demangle(type->name());
        fprintf(stderr, "terminate called after throwing an instance of '%s'\n",
                name ? name : type->name());
        try {
            throw;
        } catch (const std::exception &exception) {
            fprintf(stderr, "  what():  %s\n", exception.what());
        } catch (...) {
        }
    } else {
        fputs("terminate called without an active exception\n", stderr);
    }
    abort();
}

namespace {
std::terminate_handler on_terminate = __gnu_cxx::__verbose_terminate_handler;
std::unexpected_handler on_unexpected = std::terminate;
} // namespace

namespace std {

#define DEFINE_EXCEPTION(name)                                                                     \
    name::~name() noexcept {}                                                                      \
    const char *name::what() const noexcept { return "std::" #name; }

DEFINE_EXCEPTION(exception)
DEFINE_EXCEPTION(bad_exception)
DEFINE_EXCEPTION(bad_alloc)
DEFINE_EXCEPTION(bad_array_new_length)
DEFINE_EXCEPTION(bad_cast)
DEFINE_EXCEPTION(bad_typeid)

void __throw_bad_exception() { throw bad_exception(); }
void __throw_bad_alloc() { throw bad_alloc(); }
void __throw_bad_array_new_length() { throw bad_array_new_length(); }
void __throw_bad_cast() { throw bad_cast(); }
void __throw_bad_typeid() { throw bad_typeid(); }

terminate_handler set_terminate(terminate_handler handler) noexcept {
    handler = handler ? handler : __gnu_cxx::__verbose_terminate_handler;
    return __atomic_exchange_n(&on_terminate, handler, __ATOMIC_ACQ_REL);
}

terminate_handler get_terminate() noexcept {
    return __atomic_load_n(&on_terminate, __ATOMIC_ACQUIRE);
}

void terminate() noexcept {
    try {
        get_terminate()();
    } catch (...) {
    }
    abort();
}

unexpected_handler set_unexpected(unexpected_handler handler) noexcept {
    return __atomic_exchange_n(&on_unexpected, handler ? handler : terminate, __ATOMIC_ACQ_REL);
}

unexpected_handler get_unexpected() noexcept {
    return __atomic_load_n(&on_unexpected, __ATOMIC_ACQUIRE);
}

void unexpected() {
    get_unexpected()();
    terminate();
}

[[noreturn]] void __glibcxx_assert_fail(const char *file, int line, const char *function,
                                        const char *condition) noexcept;

} // namespace std

extern "C" [[noreturn]] void __assert_fail(const char *, const char *, unsigned,
                                           const char *) noexcept;

void std::__glibcxx_assert_fail(const char *file, int line, const char *function,
                                const char *condition) noexcept {
    __assert_fail(condition, file, line, function);
}

extern "C" {

char *__cxa_demangle(const char *mangled, char *buffer, size_t *room, int *status) {
    bool is_valid_call = mangled && (room || !buffer);
    char *name = is_valid_call ? __forebode_demangle(mangled) : nullptr;
    if (status)
        *status = name ? 0 : is_valid_call ? -2 : -3;
    if (!name)
        return nullptr;
    if (buffer && strlen(name) < *room) {
        strcpy(buffer, name);
        free(name);
        return buffer;
    }
    free(buffer);
    if (room)
        *room = strlen(name) + 1;
    return name;
}

void __cxa_bad_cast() { std::__throw_bad_cast(); }
void __cxa_bad_typeid() { std::__throw_bad_typeid(); }
void __cxa_throw_bad_array_new_length() { std::__throw_bad_array_new_length(); }

void __cxa_pure_virtual() {
    fputs("pure virtual method called\n", stderr);
    std::terminate();
}

void __cxa_deleted_virtual() {
    fputs("deleted virtual method called\n", stderr);
    std::terminate();
}

void __cxa_call_terminate(void *exception) noexcept {
    if (exception)
        __cxxabiv1::__cxa_begin_catch(exception);
    std::terminate();
}

void __cxa_call_unexpected(void *exception) {
    __cxxabiv1::__cxa_begin_catch(exception);
    try {
        std::unexpected();
    } catch (...) {
        // The specification that the new exception would have to meet is not known here.
        __forebode_unsupported("throwing from a `std::unexpected_handler`");
    }
}

} // extern "C"
