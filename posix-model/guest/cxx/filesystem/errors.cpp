// `filesystem_error`.

#include "errors.h"

namespace std::filesystem {

struct filesystem_error::_Impl {
    _Impl(const char *cause, initializer_list<path> named) : message("filesystem error: ") {
        message += cause;
        std::copy(named.begin(), named.end(), paths);
        for (const path &each : named)
            message += " [" + each.native() + "]";
    }

    path paths[2];
    string message;
};

static auto describe(const system_error &error, initializer_list<path> paths) {
    return __make_shared<filesystem_error::_Impl, __default_lock_policy>(error.system_error::what(),
                                                                         paths);
}

filesystem_error::filesystem_error(const string &what, error_code code)
    : system_error(code, what), _M_impl(describe(*this, {})) {}
filesystem_error::filesystem_error(const string &what, const path &first, error_code code)
    : system_error(code, what), _M_impl(describe(*this, {first})) {}
filesystem_error::filesystem_error(const string &what, const path &first, const path &second,
                                   error_code code)
    : system_error(code, what), _M_impl(describe(*this, {first, second})) {}
filesystem_error::~filesystem_error() {}

const path &filesystem_error::path1() const noexcept { return _M_impl->paths[0]; }
const path &filesystem_error::path2() const noexcept { return _M_impl->paths[1]; }
const char *filesystem_error::what() const noexcept { return _M_impl->message.c_str(); }

} // namespace std::filesystem

template class std::__shared_ptr<const std::filesystem::filesystem_error::_Impl>;

forebode::Throwing::~Throwing() noexcept(false) {
    using Error = std::filesystem::filesystem_error;
    if (error)
        throw second ? Error(what, *first, *second, error)
        : first      ? Error(what, *first, error)
                     : Error(what, error);
}
