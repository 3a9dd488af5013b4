// The iterators over directories.

#include <dirent.h>
#include <string.h>
#include <vector>

#include "errors.h"

namespace std::filesystem {

using forebode::fail, forebode::note, forebode::Throwing;

static bool has(directory_options options, directory_options one) { return (options & one) == one; }

struct __cxx11::_Dir {
    _Dir(const path &folder, directory_options options, error_code &error)
        : folder(folder), stream(opendir(folder.c_str()), closedir) {
        note(stream || (errno == EACCES && has(options, directory_options::skip_permission_denied)),
             error);
    }

    // Returns whether there is another entry.
    bool advance() {
        while (const dirent *next = stream ? readdir(stream.get()) : nullptr) {
            if (strcmp(next->d_name, ".") == 0 || strcmp(next->d_name, "..") == 0)
                continue;
            // Any other type is found when it is asked for.
            file_type type = next->d_type == DT_REG   ? file_type::regular
                             : next->d_type == DT_DIR ? file_type::directory
                             : next->d_type == DT_LNK ? file_type::symlink
                                                      : file_type::none;
            entry = directory_entry(folder / next->d_name, type);
            return true;
        }
        return false;
    }

    path folder;
    unique_ptr<DIR, int (*)(DIR *)> stream;
    directory_entry entry;
};

directory_iterator::directory_iterator(const path &folder, directory_options options,
                                       error_code *error) {
    Throwing otherwise("directory iterator cannot open directory", folder);
    _Dir opened(folder, options, error ? *error : otherwise);
    if (opened.advance())
        _M_dir = __make_shared<_Dir, __default_lock_policy>(std::move(opened));
}

const directory_entry &directory_iterator::operator*() const noexcept { return _M_dir->entry; }

directory_iterator &directory_iterator::increment(error_code &error) {
    error.clear();
    if (!_M_dir)
        fail(errc::invalid_argument, error);
    else if (!_M_dir->advance())
        _M_dir.reset();
    return *this;
}

directory_iterator &directory_iterator::operator++() {
    return increment(Throwing("cannot advance non-dereferenceable directory iterator"));
}

using Recursive = recursive_directory_iterator;

struct Recursive::_Dir_stack : vector<_Dir> {
    directory_options options;
    bool is_pending = true;
};

// Goes to the next entry of the deepest directory that has one.
static void move_on(Recursive &iterator) {
    auto &stack = *iterator._M_dirs;
    while (!stack.empty() && !stack.back().advance())
        stack.pop_back();
    stack.is_pending = true;
    if (stack.empty())
        iterator._M_dirs.reset();
}

Recursive::recursive_directory_iterator(const path &folder, directory_options options,
                                        error_code *error)
    : _M_dirs(__make_shared<_Dir_stack, __default_lock_policy>()) {
    Throwing otherwise("recursive directory iterator cannot open directory", folder);
    _M_dirs->options = options;
    _M_dirs->emplace_back(folder, options, error ? *error : otherwise);
    move_on(*this);
}

Recursive::~recursive_directory_iterator() = default;
Recursive &Recursive::operator=(const Recursive &) noexcept = default;
Recursive &Recursive::operator=(Recursive &&) noexcept = default;

directory_options Recursive::options() const noexcept { return _M_dirs->options; }
int Recursive::depth() const noexcept { return _M_dirs->size() - 1; }
bool Recursive::recursion_pending() const noexcept { return _M_dirs->is_pending; }
void Recursive::disable_recursion_pending() noexcept { _M_dirs->is_pending = false; }
const directory_entry &Recursive::operator*() const noexcept { return _M_dirs->back().entry; }

Recursive &Recursive::increment(error_code &error) {
    if (!_M_dirs)
        return fail(errc::invalid_argument, error), *this;
    error.clear();
    directory_entry entry = **this;
    bool may_enter =
        has(options(), directory_options::follow_directory_symlink) || !entry.is_symlink();
    if (error_code dangling; recursion_pending() && may_enter && entry.is_directory(dangling))
        _M_dirs->emplace_back(entry.path(), options(), error);
    if (error)
        _M_dirs.reset();
    else
        move_on(*this);
    return *this;
}

void Recursive::pop(error_code &error) {
    if (!_M_dirs)
        return void(fail(errc::invalid_argument, error));
    error.clear();
    _M_dirs->pop_back();
    move_on(*this);
}

Recursive &Recursive::operator++() {
    return increment(Throwing("cannot increment recursive directory iterator"));
}
void Recursive::pop() {
    pop(Throwing("non-dereferenceable recursive directory iterator cannot pop"));
}

} // namespace std::filesystem

template class std::__shared_ptr<std::filesystem::_Dir>;
template class std::__shared_ptr<std::filesystem::recursive_directory_iterator::_Dir_stack>;
