// The operations of `<filesystem>` that change nothing.

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "errors.h"

namespace std::filesystem {

using forebode::fail, forebode::note, forebode::Throwing;

static file_type type_in(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG: return file_type::regular;
    case S_IFDIR: return file_type::directory;
    case S_IFLNK: return file_type::symlink;
    case S_IFBLK: return file_type::block;
    case S_IFCHR: return file_type::character;
    case S_IFIFO: return file_type::fifo;
    case S_IFSOCK: return file_type::socket;
    default: return file_type::unknown;
    }
}

static file_status status_by(decltype(::stat) ask, const path &file, error_code &error) {
    struct stat found;
    if (note(ask(file.c_str(), &found) == 0, error))
        return file_status(type_in(found.st_mode), perms(found.st_mode) & perms::mask);
    return file_status(errno == ENOENT || errno == ENOTDIR ? file_type::not_found
                                                           : file_type::none);
}

// That a file is missing is an answer, and no reason to throw.
static file_status known_status(decltype(::stat) ask, const path &file, const char *what) {
    error_code error;
    file_status found = status_by(ask, file, error);
    if (!status_known(found))
        throw filesystem_error(what, file, error);
    return found;
}

file_status status(const path &file) { return known_status(::stat, file, "status"); }
file_status symlink_status(const path &file) {
    return known_status(::lstat, file, "symlink_status");
}
file_status status(const path &file, error_code &error) noexcept {
    return status_by(::stat, file, error);
}

file_status symlink_status(const path &file, error_code &error) noexcept {
    return status_by(::lstat, file, error);
}

uintmax_t file_size(const path &file, error_code &error) noexcept {
    struct stat found;
    if (!note(::stat(file.c_str(), &found) == 0, error))
        return -1;
    if (S_ISREG(found.st_mode))
        return found.st_size;
    fail(S_ISDIR(found.st_mode) ? errc::is_a_directory : errc::not_supported, error);
    return -1;
}

uintmax_t hard_link_count(const path &file, error_code &error) noexcept {
    struct stat found;
    return note(::stat(file.c_str(), &found) == 0, error) ? found.st_nlink : -1;
}

file_time_type last_write_time(const path &file, error_code &error) noexcept {
    struct stat found;
    if (!note(::stat(file.c_str(), &found) == 0, error))
        return file_time_type::min();
    auto since_epoch =
        chrono::seconds(found.st_mtim.tv_sec) + chrono::nanoseconds(found.st_mtim.tv_nsec);
    return __file_clock::_S_from_sys(chrono::system_clock::time_point(since_epoch));
}

bool is_empty(const path &file, error_code &error) {
    bool has_entries = is_directory(file, error);
    if (error)
        return false;
    bool is_empty = has_entries ? directory_iterator(file, error) == directory_iterator()
                                : file_size(file, error) == 0;
    return is_empty && !error;
}

bool equivalent(const path &one, const path &other, error_code &error) noexcept {
    struct stat first, second;
    bool has_first = ::stat(one.c_str(), &first) == 0,
         has_second = ::stat(other.c_str(), &second) == 0;
    if (!note(has_first || has_second, error) || !has_first || !has_second)
        return false;
    if (is_other(file_status(type_in(first.st_mode))) &&
        is_other(file_status(type_in(second.st_mode))))
        return fail(errc::not_supported, error);
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

space_info space(const path &file, error_code &error) noexcept {
    struct statvfs found;
    if (!note(::statvfs(file.c_str(), &found) == 0, error))
        return {UINTMAX_MAX, UINTMAX_MAX, UINTMAX_MAX};
    uintmax_t block = found.f_frsize;
    return {found.f_blocks * block, found.f_bfree * block, found.f_bavail * block};
}

path read_symlink(const path &link, error_code &error) {
    char target[PATH_MAX];
    ssize_t length = ::readlink(link.c_str(), target, sizeof target);
    return note(length >= 0, error) ? path(string_view(target, length)) : path();
}

path current_path(error_code &error) {
    char found[PATH_MAX];
    return note(::getcwd(found, sizeof found), error) ? found : "";
}

path canonical(const path &file, error_code &error) {
    char found[PATH_MAX];
    if (file.empty())
        return fail(errc::invalid_argument, error), path();
    return note(::realpath(file.c_str(), found), error) ? found : "";
}

path absolute(const path &file, error_code &error) {
    if (file.empty())
        return fail(errc::invalid_argument, error), path();
    error.clear();
    path start = file.is_absolute() ? path() : current_path(error);
    return error ? path() : start / file;
}

path weakly_canonical(const path &file, error_code &error) {
    path existing;
    auto part = file.begin();
    error.clear();
    for (; part != file.end() && exists(existing / *part, error); ++part)
        existing /= *part;
    if (!error && !existing.empty())
        existing = canonical(existing, error);
    for (; part != file.end(); ++part)
        existing /= *part;
    return error ? path() : existing.lexically_normal();
}

static path seen_from(const path &file, const path &base, path (path::*view)(const path &) const,
                      error_code &error) {
    path to = weakly_canonical(file, error), from = error ? path() : weakly_canonical(base, error);
    return error ? path() : (to.*view)(from);
}

path relative(const path &file, const path &base, error_code &error) {
    return seen_from(file, base, &path::lexically_relative, error);
}

path proximate(const path &file, const path &base, error_code &error) {
    return seen_from(file, base, &path::lexically_proximate, error);
}

path temp_directory_path(error_code &error) {
    const char *folder = nullptr;
    for (const char *variable : {"TMPDIR", "TMP", "TEMP", "TEMPDIR"})
        folder = folder ?: getenv(variable);
    folder = folder ?: "/tmp";
    if (!is_directory(folder, error) && !error)
        fail(errc::not_a_directory, error);
    return error ? "" : folder;
}

uintmax_t file_size(const path &file) {
    return file_size(file, Throwing("cannot get file size", file));
}
uintmax_t hard_link_count(const path &file) {
    return hard_link_count(file, Throwing("cannot get link count", file));
}
bool is_empty(const path &file) {
    return is_empty(file, Throwing("cannot check if file is empty", file));
}
space_info space(const path &file) { return space(file, Throwing("cannot get free space", file)); }
path read_symlink(const path &link) { return read_symlink(link, Throwing("read_symlink", link)); }
path current_path() { return current_path(Throwing("cannot get current path")); }
path canonical(const path &file) {
    return canonical(file, Throwing("cannot make canonical path", file));
}
path absolute(const path &file) {
    return absolute(file, Throwing("cannot make absolute path", file));
}
path weakly_canonical(const path &file) { return weakly_canonical(file, Throwing("status", file)); }
path temp_directory_path() { return temp_directory_path(Throwing("temp_directory_path")); }
path relative(const path &file, const path &base) {
    return relative(file, base, Throwing("status", file));
}
path proximate(const path &file, const path &base) {
    return proximate(file, base, Throwing("status", file));
}

file_time_type last_write_time(const path &file) {
    return last_write_time(file, Throwing("cannot get file time", file));
}

bool equivalent(const path &one, const path &other) {
    return equivalent(one, other, Throwing("cannot check file equivalence", one, other));
}

} // namespace std::filesystem
