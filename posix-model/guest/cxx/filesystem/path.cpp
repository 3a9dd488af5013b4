// `std::filesystem::path`. Every change splits the whole text again, so reading writes nothing.

#include <filesystem>
#include <vector>

namespace std::filesystem {

// The two low bits of the pointer to this are the path's type. Only `_Multi` has components.
struct path::_List::_Impl : vector<_Cmpt> {};

namespace {

using Components = path::_List::_Impl;
constexpr size_t NOWHERE = string::npos;

Components *untagged(Components *tagged) {
    return reinterpret_cast<Components *>(reinterpret_cast<uintptr_t>(tagged) & ~uintptr_t(3));
}

// Where the first name starts.
size_t root_length(string_view text) { return std::min(text.find_first_not_of('/'), text.size()); }

// Where the last name starts, which after a final slash is empty.
size_t filename_start(string_view text) { return text.rfind('/') + 1; }

// All that follow the root. A final slash gives an empty one.
vector<string_view> names_in(string_view text) {
    vector<string_view> names;
    for (size_t start = root_length(text); start < text.size();) {
        size_t end = std::min(text.find('/', start), text.size());
        names.push_back(text.substr(start, end - start));
        start = end + root_length(text.substr(end));
        if (start == text.size() && end < start)
            names.push_back(text.substr(start));
    }
    return names;
}

} // namespace

void path::_List::_Impl_deleter::operator()(_Impl *tagged) const noexcept {
    delete untagged(tagged);
}
void path::_List::type(_Type type) noexcept { _M_impl.reset(reinterpret_cast<_Impl *>(type)); }
path::_List::_List() { type(_Type::_Filename); }

path::_List::_List(const _List &other) {
    if (_Impl *components = untagged(other._M_impl.get()))
        _M_impl.reset(new _Impl(*components));
    else
        type(other.type());
}

auto path::_List::begin() const noexcept -> const_iterator { return _M_impl->data(); }
auto path::_List::end() const noexcept -> const_iterator { return begin() + _M_impl->size(); }

void path::_M_split_cmpts() {
    if (_M_pathname.find('/') == NOWHERE)
        return _M_cmpts.type(_Type::_Filename);
    if (!has_relative_path())
        return _M_cmpts.type(_Type::_Root_dir);
    _M_cmpts._M_impl.reset(new Components);
    if (has_root_directory())
        _M_cmpts._M_impl->emplace_back("/", _Type::_Root_dir, 0);
    for (string_view name : names_in(_M_pathname))
        _M_cmpts._M_impl->emplace_back(name, _Type::_Filename, name.data() - c_str());
}

path &path::operator=(const path &other) { return this == &other ? *this : *this = path(other); }

void path::_M_concat(string_view text) {
    _M_pathname += text;
    _M_split_cmpts();
}

void path::_M_append(string_view text) {
    if (root_length(text) > 0)
        *this = path(text);
    else
        _M_concat((has_filename() ? "/" : "") + std::string(text));
}

path &path::operator/=(const path &other) { return append(other.native()); }
path &path::operator+=(const path &other) { return concat(other.native()); }

path &path::remove_filename() {
    _M_pathname.erase(filename_start(_M_pathname));
    _M_split_cmpts();
    return *this;
}

path &path::replace_filename(const path &name) {
    path kept = name;
    return remove_filename() /= kept;
}

path &path::replace_extension(const path &ending) {
    std::string stem = _M_pathname.substr(0, _M_pathname.size() - extension().native().size());
    bool needs_dot = !ending.empty() && ending.native()[0] != '.';
    return *this = stem + (needs_dot ? "." : "") + ending.native();
}

// The last name, and where its extension starts.
pair<const string *, size_t> path::_M_find_extension() const noexcept {
    if (!has_filename())
        return {};
    const std::string &name = (--end())->native();
    size_t dot = name.rfind('.');
    return {&name, dot == 0 || name == ".." ? NOWHERE : dot};
}

bool path::has_root_name() const noexcept { return false; }
bool path::has_root_directory() const noexcept { return c_str()[0] == '/'; }
bool path::has_root_path() const noexcept { return has_root_directory(); }
bool path::has_relative_path() const noexcept { return root_length(native()) < native().size(); }
bool path::has_parent_path() const noexcept { return native().find('/') != NOWHERE; }
bool path::has_filename() const noexcept { return !empty() && native().back() != '/'; }

path path::root_name() const { return {}; }
path path::root_directory() const { return has_root_directory() ? "/" : ""; }
path path::root_path() const { return root_directory(); }
path path::relative_path() const { return native().substr(root_length(native())); }

path path::parent_path() const {
    if (!has_relative_path())
        return *this;
    string_view rest(c_str(), filename_start(native()));
    size_t last = rest.find_last_not_of('/');
    return last == NOWHERE ? root_path() : path(rest.substr(0, last + 1));
}

int path::compare(const path &other) const noexcept { return compare(string_view(other.native())); }

int path::compare(string_view other) const noexcept {
    if (int order = has_root_directory() - (root_length(other) > 0))
        return order;
    vector<string_view> ours = names_in(native()), theirs = names_in(other);
    return ours < theirs ? -1 : ours != theirs;
}

size_t __cxx11::hash_value(const path &whole) noexcept {
    size_t combined = 0;
    for (const path &part : whole) {
        string_view text = part.has_root_directory() ? "/" : string_view(part.native());
        combined ^= hash<string_view>()(text) + 0x9e3779b9 + (combined << 6) + (combined >> 2);
    }
    return combined;
}

path path::lexically_normal() const {
    if (!has_relative_path())
        return *this;
    vector<string_view> kept;
    bool ends_with_slash = false;
    for (string_view name : names_in(native())) {
        bool undoes = name == ".." && !kept.empty() && kept.back() != "..";
        bool stays = name.empty() || name == "." || (name == ".." && has_root_directory());
        if (undoes)
            kept.pop_back();
        else if (!stays)
            kept.push_back(name);
        ends_with_slash = undoes || stays;
    }
    path normal = root_path();
    for (string_view name : kept)
        normal /= name;
    if (ends_with_slash && !kept.empty() && kept.back() != "..")
        normal /= "";
    return normal.empty() ? "." : normal;
}

path path::lexically_relative(const path &base) const {
    if (is_absolute() != base.is_absolute())
        return {};
    vector<string_view> to = names_in(native()), from = names_in(base.native());
    auto [down, up] = std::mismatch(to.begin(), to.end(), from.begin(), from.end());
    int depth = 0;
    for (; up != from.end(); ++up)
        depth += *up == ".." ? -1 : !up->empty() && *up != ".";
    if (depth < 0)
        return {};
    if (depth == 0 && (down == to.end() || down->empty()))
        return ".";
    path relative;
    while (depth--)
        relative /= "..";
    for (; down != to.end(); ++down)
        relative /= *down;
    return relative;
}

path path::lexically_proximate(const path &base) const {
    path relative = lexically_relative(base);
    return relative.empty() ? *this : relative;
}

} // namespace std::filesystem
