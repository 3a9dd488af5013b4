// Copying files, links and trees.

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "errors.h"

namespace std::filesystem {

using forebode::fail, forebode::note, forebode::Throwing;

static bool has(copy_options options, copy_options any) {
    return (options & any) != copy_options::none;
}

static bool copy_contents(const path &from, const path &to, perms mode, error_code &error) {
    int source = ::open(from.c_str(), O_RDONLY | O_CLOEXEC);
    if (!note(source >= 0, error))
        return false;
    int target = ::open(to.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IWUSR);
    if (note(target >= 0, error)) {
        ssize_t sent = ::fchmod(target, mode_t(mode)) == 0 ? 1 : -1;
        while (sent > 0)
            sent = ::sendfile(target, source, nullptr, 1 << 20);
        note(sent == 0, error);
        ::close(target);
    }
    ::close(source);
    return !error;
}

bool copy_file(const path &from, const path &to, copy_options options, error_code &error) {
    file_status target = status(to, error);
    file_status source = status_known(target) ? status(from, error) : target;
    if (error)
        return false;
    if (!is_regular_file(source) || (exists(target) && !is_regular_file(target)))
        return fail(errc::invalid_argument, error);
    if (exists(target)) {
        if (equivalent(from, to, error))
            return fail(errc::file_exists, error);
        if (has(options, copy_options::skip_existing))
            return false;
        if (!has(options, copy_options::update_existing | copy_options::overwrite_existing))
            return fail(errc::file_exists, error);
        if (has(options, copy_options::update_existing) &&
            last_write_time(from, error) <= last_write_time(to, error))
            return false;
    }
    return copy_contents(from, to, source.permissions(), error);
}

void copy_symlink(const path &from, const path &to, error_code &error) noexcept {
    if (path target = read_symlink(from, error); !error)
        create_symlink(target, to, error);
}

static void copy_regular(const path &from, const path &to, copy_options options,
                         error_code &error) {
    if (has(options, copy_options::directories_only))
        return;
    if (has(options, copy_options::create_symlinks))
        create_symlink(from, to, error);
    else if (has(options, copy_options::create_hard_links))
        create_hard_link(from, to, error);
    else
        copy_file(from, is_directory(to, error) ? to / from.filename() : to, options, error);
}

static void copy_directory(const path &from, const path &to, copy_options options,
                           error_code &error) {
    // With no options one level is copied, so the next gets a bit that means nothing.
    constexpr auto IS_NESTED = copy_options(1 << 12);
    if (has(options, copy_options::create_symlinks))
        return void(fail(errc::is_a_directory, error));
    if (options != copy_options::none && !has(options, copy_options::recursive))
        return;
    create_directory(to, from, error);
    auto entry = error ? directory_iterator() : directory_iterator(from, error);
    while (!error && entry != directory_iterator()) {
        copy(entry->path(), to / entry->path().filename(), options | IS_NESTED, error);
        if (!error)
            entry.increment(error);
    }
}

void copy(const path &from, const path &to, copy_options options, error_code &error) {
    bool keeps_links = has(options, copy_options::skip_symlinks | copy_options::create_symlinks);
    bool copies_links = has(options, copy_options::copy_symlinks);
    file_status target = keeps_links ? symlink_status(to, error) : status(to, error);
    if (!status_known(target))
        return;
    file_status source =
        keeps_links || copies_links ? symlink_status(from, error) : status(from, error);
    if (error)
        return;
    if (is_other(source) || is_other(target))
        fail(errc::invalid_argument, error);
    else if (exists(target) && !is_symlink(source) && equivalent(from, to, error))
        fail(errc::file_exists, error);
    else if (is_directory(source) && is_regular_file(target))
        fail(errc::is_a_directory, error);
    else if (is_directory(source))
        copy_directory(from, to, options, error);
    else if (is_regular_file(source))
        copy_regular(from, to, options, error);
    else if (has(options, copy_options::skip_symlinks))
        return;
    else if (copies_links && !exists(target))
        copy_symlink(from, to, error);
    else
        fail(errc::invalid_argument, error);
}

void copy(const path &from, const path &to, copy_options options) {
    copy(from, to, options, Throwing("cannot copy", from, to));
}

bool copy_file(const path &from, const path &to, copy_options options) {
    return copy_file(from, to, options, Throwing("cannot copy file", from, to));
}

void copy_symlink(const path &from, const path &to) {
    copy_symlink(from, to, Throwing("cannot copy symlink", from, to));
}

} // namespace std::filesystem
