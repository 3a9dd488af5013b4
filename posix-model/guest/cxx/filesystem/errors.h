// How the operations of `<filesystem>` fail. Each is written once, in the form that gives a code.
#pragma once

#include <errno.h>
#include <filesystem>

namespace forebode {

// Takes the code from `errno` if a call of the C library did not succeed.
inline bool note(bool succeeded, std::error_code &error) {
    error = succeeded ? std::error_code() : std::error_code(errno, std::generic_category());
    return succeeded;
}

inline bool fail(std::errc reason, std::error_code &error) {
    error = std::make_error_code(reason);
    return false;
}

// An argument for the form that gives a code. It throws that at the end of the statement.
class Throwing {
public:
    using Path = std::filesystem::path;

    explicit Throwing(const char *what) : what(what) {}
    Throwing(const char *what, const Path &first) : what(what), first(&first) {}
    Throwing(const char *what, const Path &first, const Path &second)
        : what(what), first(&first), second(&second) {}

    operator std::error_code &() { return error; }

    ~Throwing() noexcept(false);

private:
    const char *what;
    const Path *first = nullptr, *second = nullptr;
    std::error_code error;
};

} // namespace forebode
