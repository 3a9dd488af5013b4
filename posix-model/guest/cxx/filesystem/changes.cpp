// The operations of `<filesystem>` that make, change and remove files.

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "errors.h"

namespace std::filesystem {

using forebode::fail, forebode::note, forebode::Throwing;

static bool make_directory(const path &folder, perms mode, error_code &error) {
    if (note(::mkdir(folder.c_str(), mode_t(mode)) == 0, error))
        return true;
    if (error_code ignored; errno == EEXIST && is_directory(folder, ignored))
        error.clear();
    return false;
}

bool create_directory(const path &folder, error_code &error) noexcept {
    return make_directory(folder, perms::all, error);
}

bool create_directory(const path &folder, const path &model, error_code &error) noexcept {
    perms mode = status(model, error).permissions();
    return !error && make_directory(folder, mode, error);
}

bool create_directories(const path &folder, error_code &error) {
    if (folder.empty())
        return fail(errc::invalid_argument, error);
    path above;
    bool has_created = false;
    for (const path &part : folder) {
        file_status found = status(above /= part, error);
        if (found.type() == file_type::not_found)
            has_created |= create_directory(above, error);
        else if (!error && !is_directory(found))
            fail(errc::not_a_directory, error);
        if (error)
            return false;
    }
    return has_created;
}

void create_hard_link(const path &to, const path &link, error_code &error) noexcept {
    note(::link(to.c_str(), link.c_str()) == 0, error);
}

void create_symlink(const path &to, const path &link, error_code &error) noexcept {
    note(::symlink(to.c_str(), link.c_str()) == 0, error);
}

void create_directory_symlink(const path &to, const path &link, error_code &error) noexcept {
    create_symlink(to, link, error);
}

void current_path(const path &folder, error_code &error) noexcept {
    note(::chdir(folder.c_str()) == 0, error);
}

void rename(const path &from, const path &to, error_code &error) noexcept {
    note(::rename(from.c_str(), to.c_str()) == 0, error);
}

void resize_file(const path &file, uintmax_t size, error_code &error) noexcept {
    note(::truncate(file.c_str(), size) == 0, error);
}

void last_write_time(const path &file, file_time_type time, error_code &error) noexcept {
    auto since_epoch = __file_clock::_S_to_sys(time).time_since_epoch();
    auto seconds = chrono::floor<chrono::seconds>(since_epoch);
    timespec times[] = {{0, UTIME_OMIT}, {seconds.count(), (since_epoch - seconds).count()}};
    note(::utimensat(AT_FDCWD, file.c_str(), times, 0) == 0, error);
}

void permissions(const path &file, perms mode, perm_options options, error_code &error) noexcept {
    perm_options how = options & ~perm_options::nofollow;
    if (how != perm_options::replace && how != perm_options::add && how != perm_options::remove)
        return void(fail(errc::invalid_argument, error));
    file_status old = how == options ? status(file, error) : symlink_status(file, error);
    if (is_symlink(old))
        fail(errc::not_supported, error);
    if (how != perm_options::replace)
        mode = how == perm_options::add ? old.permissions() | mode : old.permissions() & ~mode;
    if (!error)
        note(::chmod(file.c_str(), mode_t(mode & perms::mask)) == 0, error);
}

bool remove(const path &file, error_code &error) noexcept {
    bool has_removed = ::remove(file.c_str()) == 0;
    note(has_removed || errno == ENOENT, error);
    return has_removed;
}

uintmax_t remove_all(const path &file, error_code &error) {
    file_status found = symlink_status(file, error);
    if (found.type() == file_type::not_found)
        return error.clear(), 0;
    uintmax_t count = 0;
    auto entry = is_directory(found) ? directory_iterator(file, error) : directory_iterator();
    while (!error && entry != directory_iterator()) {
        count += remove_all(entry->path(), error);
        if (!error)
            entry.increment(error);
    }
    if (!error)
        count += remove(file, error);
    return error ? -1 : count;
}

bool remove(const path &file) { return remove(file, Throwing("cannot remove", file)); }
uintmax_t remove_all(const path &file) {
    return remove_all(file, Throwing("cannot remove all", file));
}
void current_path(const path &folder) { current_path(folder, Throwing("cannot set current path")); }
void rename(const path &from, const path &to) {
    rename(from, to, Throwing("cannot rename", from, to));
}

bool create_directory(const path &folder) {
    return create_directory(folder, Throwing("cannot create directory", folder));
}

bool create_directory(const path &folder, const path &model) {
    return create_directory(folder, model, Throwing("cannot create directory", folder));
}

bool create_directories(const path &folder) {
    return create_directories(folder, Throwing("cannot create directories", folder));
}

void create_hard_link(const path &to, const path &link) {
    create_hard_link(to, link, Throwing("cannot create hard link", to, link));
}

void create_symlink(const path &to, const path &link) {
    create_symlink(to, link, Throwing("cannot create symlink", to, link));
}

void create_directory_symlink(const path &to, const path &link) {
    create_symlink(to, link, Throwing("cannot create directory symlink", to, link));
}

void resize_file(const path &file, uintmax_t size) {
    resize_file(file, size, Throwing("cannot resize file", file));
}

void last_write_time(const path &file, file_time_type time) {
    last_write_time(file, time, Throwing("cannot set file time", file));
}

void permissions(const path &file, perms mode, perm_options options) {
    permissions(file, mode, options, Throwing("cannot set permissions", file));
}

} // namespace std::filesystem
