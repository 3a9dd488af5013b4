// File streams. The headers have their buffering; the descriptors and the `codecvt` are here.

#include <errno.h>
#include <ext/stdio_sync_filebuf.h>
#include <fstream>
#include <sys/stat.h>
#include <unistd.h>

#include "streams.h"

namespace {

using std::ios_base;

// Null for a combination that the standard does not allow.
const char *stdio_mode(ios_base::openmode mode) {
    // `noreplace`, which only C++23 names.
    bool is_exclusive = mode & 1 << 6;
    bool reads = mode & ios_base::in, writes = mode & ios_base::out;
    bool truncates = mode & ios_base::trunc;
    if (mode & ios_base::app)
        return truncates || is_exclusive ? nullptr : reads ? "a+" : "a";
    if (reads && !truncates)
        return is_exclusive ? nullptr : writes ? "r+" : "r";
    if (!writes)
        return nullptr;
    return reads ? is_exclusive ? "w+x" : "w+" : is_exclusive ? "wx" : "w";
}

} // namespace

namespace std {

using File = __basic_file<char>;

File::__basic_file(__c_lock *) noexcept : _M_cfile(nullptr), _M_cfile_created(false) {}
File::~__basic_file() { close(); }
bool File::is_open() const noexcept { return _M_cfile; }
int File::fd() noexcept { return fileno(_M_cfile); }
FILE *File::file() noexcept { return _M_cfile; }
int File::sync() { return fflush(_M_cfile); }

File *File::open(const char *name, ios_base::openmode mode, int) {
    if (is_open() || !stdio_mode(mode) || !(_M_cfile = fopen(name, stdio_mode(mode))))
        return nullptr;
    _M_cfile_created = true;
    return this;
}

File *File::sys_open(int descriptor, ios_base::openmode mode) noexcept {
    if (is_open() || !stdio_mode(mode) || !(_M_cfile = fdopen(descriptor, stdio_mode(mode))))
        return nullptr;
    _M_cfile_created = true;
    return this;
}

File *File::sys_open(FILE *borrowed, ios_base::openmode) {
    if (is_open() || !borrowed || fflush(borrowed) != 0)
        return nullptr;
    _M_cfile = borrowed;
    _M_cfile_created = false;
    return this;
}

File *File::close() {
    FILE *closing = std::__exchange(_M_cfile, nullptr);
    return closing && (!_M_cfile_created || fclose(closing) == 0) ? this : nullptr;
}

streamsize File::xsgetn(char *to, streamsize count) {
    for (;;)
        if (ssize_t length = ::read(fd(), to, count); length >= 0 || errno != EINTR)
            return length;
}

streamsize File::xsputn(const char *text, streamsize count) {
    streamsize written = 0;
    while (written < count) {
        ssize_t length = ::write(fd(), text + written, count - written);
        if (length >= 0)
            written += length;
        else if (errno != EINTR)
            break;
    }
    return written;
}

streamsize File::xsputn_2(const char *first, streamsize first_count, const char *second,
                          streamsize second_count) {
    streamsize written = xsputn(first, first_count);
    return written < first_count ? written : written + xsputn(second, second_count);
}

streamoff File::seekoff(streamoff offset, ios_base::seekdir from) noexcept {
    return lseek(fd(), offset, from);
}

streamsize File::showmanyc() {
    struct stat status;
    if (fstat(fd(), &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    return std::max<streamsize>(status.st_size - seekoff(0, ios_base::cur), 0);
}

using Identity = codecvt<char, char, mbstate_t>;

locale::id Identity::id;
Identity::codecvt(size_t references) : __codecvt_abstract_base(references) {}
Identity::~codecvt() {}
int Identity::do_encoding() const noexcept { return 1; }
bool Identity::do_always_noconv() const noexcept { return true; }
int Identity::do_max_length() const noexcept { return 1; }

int Identity::do_length(mbstate_t &, const char *from, const char *end, size_t most) const {
    return std::min<size_t>(most, end - from);
}

codecvt_base::result Identity::do_unshift(mbstate_t &, char *to, char *, char *&to_next) const {
    to_next = to;
    return noconv;
}

codecvt_base::result Identity::do_out(mbstate_t &, const char *from, const char *,
                                      const char *&from_next, char *to, char *,
                                      char *&to_next) const {
    from_next = from;
    to_next = to;
    return noconv;
}

codecvt_base::result Identity::do_in(mbstate_t &state, const char *from, const char *from_end,
                                     const char *&from_next, char *to, char *to_end,
                                     char *&to_next) const {
    return Identity::do_out(state, from, from_end, from_next, to, to_end, to_next);
}

INSTANTIATE_ACCESSORS(Identity)
template class basic_filebuf<char>;
template class basic_ifstream<char>;
template class basic_ofstream<char>;
template class basic_fstream<char>;

} // namespace std

template class __gnu_cxx::stdio_sync_filebuf<char>;

[[gnu::constructor(forebode::FACET_STAGE)]] static void add_conversion() {
    forebode::add_classic<std::Identity>(std::locale::ctype);
}
