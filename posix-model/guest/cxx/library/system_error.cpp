// Error categories, and the two that stand for `errno`.

#include <string.h>
#include <system_error>

namespace {

// Whether `std::errc` has a name for this value of Linux's `errno`.
bool is_portable(int code) {
    static const int ranges[][2] = {
        {0, EFAULT},       {EBUSY, ELOOP},         {ENOMSG, EIDRM},      {ENOSTR, ENOSR},
        {ENOLINK, ENOLINK}, {EPROTO, EPROTO},      {EBADMSG, EOVERFLOW}, {EILSEQ, EILSEQ},
        {ENOTSOCK, EPROTONOSUPPORT}, {EOPNOTSUPP, EOPNOTSUPP}, {EAFNOSUPPORT, ENOTCONN},
        {ETIMEDOUT, ECONNREFUSED},   {EHOSTUNREACH, EINPROGRESS}, {ECANCELED, ECANCELED},
        {EOWNERDEAD, ENOTRECOVERABLE}};
    for (auto [first, last] : ranges)
        if (first <= code && code <= last)
            return true;
    return false;
}

struct GenericCategory : std::error_category {
    const char *name() const noexcept override { return "generic"; }
    std::string message(int code) const override { return strerror(code); }
};

struct SystemCategory : GenericCategory {
    const char *name() const noexcept override { return "system"; }

    std::error_condition default_error_condition(int code) const noexcept override {
        return {code, is_portable(code) ? std::generic_category() : *this};
    }
};

[[clang::no_destroy]] const GenericCategory generic_errors;
[[clang::no_destroy]] const SystemCategory system_errors;

} // namespace

namespace std {

const error_category &_V2::generic_category() noexcept { return generic_errors; }
const error_category &_V2::system_category() noexcept { return system_errors; }

error_category::~error_category() {}
__cow_string error_category::_M_message(int code) const { return message(code); }

error_condition error_category::default_error_condition(int code) const noexcept {
    return {code, *this};
}

bool error_category::equivalent(int code, const error_condition &condition) const noexcept {
    return default_error_condition(code) == condition;
}

bool error_category::equivalent(const error_code &code, int condition) const noexcept {
    return code == error_code(condition, *this);
}

error_condition error_code::default_error_condition() const noexcept {
    return category().default_error_condition(value());
}

system_error::~system_error() noexcept {}
void __throw_system_error(int code) { throw system_error(code, generic_category()); }

} // namespace std
