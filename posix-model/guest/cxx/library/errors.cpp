// The classes of <stdexcept>, and the functions through which the headers throw them.

#include <stdarg.h>
#include <stdexcept>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace std {

// Each exception owns its message: a shared one would need a count, and that would order threads.
__cow_string::__cow_string(const char *text, size_t length) : _M_p(strndup(text, length)) {}
__cow_string::__cow_string(const string &text) : __cow_string(text.data(), text.size()) {}
__cow_string::__cow_string(const __cow_string &other) noexcept : _M_p(strdup(other._M_p)) {}
__cow_string::~__cow_string() { free(const_cast<char *>(_M_p)); }

__cow_string &__cow_string::operator=(const __cow_string &other) noexcept {
    __cow_string copy(other);
    std::swap(_M_p, copy._M_p);
    return *this;
}

#define DEFINE_BASE_ERROR(name)                                                                    \
    name::name(const string &message) : _M_msg(message) {}                                         \
    name::name(const char *message) : _M_msg(message, strlen(message)) {}                          \
    name::name(const name &other) noexcept : _M_msg(other._M_msg) {}                               \
    name::name(name &&other) noexcept : _M_msg(other._M_msg) {}                                    \
    name &name::operator=(const name &other) noexcept = default;                                   \
    name &name::operator=(name &&other) noexcept { return *this = other; }                         \
    name::~name() noexcept {}                                                                      \
    const char *name::what() const noexcept { return _M_msg._M_p; }                                \
    void __throw_##name(const char *message) { throw name(message); }

#define DEFINE_ERROR(name, base)                                                                   \
    name::name(const string &message) : base(message) {}                                           \
    name::name(const char *message) : base(message) {}                                             \
    name::~name() noexcept {}                                                                      \
    void __throw_##name(const char *message) { throw name(message); }

DEFINE_BASE_ERROR(logic_error)
DEFINE_ERROR(domain_error, logic_error)
DEFINE_ERROR(invalid_argument, logic_error)
DEFINE_ERROR(length_error, logic_error)
DEFINE_ERROR(out_of_range, logic_error)
DEFINE_BASE_ERROR(runtime_error)
DEFINE_ERROR(range_error, runtime_error)
DEFINE_ERROR(overflow_error, runtime_error)
DEFINE_ERROR(underflow_error, runtime_error)

void __throw_out_of_range_fmt(const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    throw out_of_range(message);
}

} // namespace std
