// Wide streams, most of which are in the headers, and `wcout` and its kin.

#include <ext/stdio_sync_filebuf.h>
#include <iomanip>
#include <istream>
#include <limits>

#include "streams.h"

namespace {

using std::ios_base, std::streamsize, std::wistream, std::wostream;

// Reads at most `limit` characters and then the delimiter, and counts both in `taken`.
template <class Append>
wistream &read_line(wistream &in, streamsize limit, wchar_t delimiter, streamsize &taken,
                    Append append) {
    taken = 0;
    if (!wistream::sentry(in, true))
        return in;
    return forebode::guarded(in, [&] {
        wint_t next = in.rdbuf()->sgetc();
        for (; taken < limit && next != WEOF && wchar_t(next) != delimiter; taken++) {
            append(next);
            next = in.rdbuf()->snextc();
        }
        if (next == WEOF)
            return taken ? ios_base::eofbit : ios_base::eofbit | ios_base::failbit;
        if (wchar_t(next) != delimiter)
            return ios_base::failbit;
        in.rdbuf()->sbumpc();
        taken++;
        return ios_base::goodbit;
    });
}

// The header's facet writes the stream's width and flags. Threads may share `wcout`, so it gets a copy.
template <class Number> wostream &write_number(wostream &out, Number number) {
    wostream::sentry is_ready(out);
    if (!is_ready)
        return out;
    return forebode::guarded(out, [&] {
        ios_base copy;
        bool is_classic = out._M_ios_locale._M_impl == &*forebode::classic_locale;
        if (is_classic) {
            copy._M_ios_locale = out._M_ios_locale;
            copy.flags(out.flags());
            copy.precision(out.precision());
            copy.width(forebode::take_width(out));
        }
        auto end = std::__check_facet(out._M_num_put)
                       .put(out, is_classic ? copy : out, out.fill(), number);
        return end.failed() ? ios_base::badbit : ios_base::goodbit;
    });
}

} // namespace

namespace std {

template <> streamsize __copy_streambufs_eof(wstreambuf *from, wstreambuf *to, bool &is_at_end) {
    return forebode::copy_buffer(from, to, is_at_end);
}

template <> wostream &__ostream_insert(wostream &out, const wchar_t *text, streamsize length) {
    return forebode::write_field(out, text, length);
}

#define DEFINE_INSERT(Number)                                                                      \
    template <> template <> wostream &wostream::_M_insert(Number number) {                         \
        return write_number(*this, number);                                                        \
    }

DEFINE_INSERT(bool)
DEFINE_INSERT(long)
DEFINE_INSERT(unsigned long)
DEFINE_INSERT(long long)
DEFINE_INSERT(unsigned long long)
DEFINE_INSERT(double)
DEFINE_INSERT(long double)
DEFINE_INSERT(const void *)

template <> wistream &getline(wistream &in, wstring &line, wchar_t delimiter) {
    if (in.good())
        line.clear();
    streamsize taken;
    return read_line(in, line.max_size(), delimiter, taken, [&](wchar_t next) { line += next; });
}

template <> wistream &wistream::getline(wchar_t *line, streamsize room, wchar_t delimiter) {
    read_line(*this, room - 1, delimiter, _M_gcount, [&](wchar_t next) { *line++ = next; });
    if (room > 0)
        *line = L'\0';
    return *this;
}

template <> wistream &wistream::ignore(streamsize limit, wint_t delimiter) {
    _M_gcount = 0;
    if (!sentry(*this, true))
        return *this;
    return forebode::guarded(*this,
                             [&] { return forebode::skip_through(*this, limit, delimiter); });
}

template <> wistream &wistream::ignore(streamsize limit) { return ignore(limit, WEOF); }

template class basic_ios<wchar_t>;
template class basic_streambuf<wchar_t>;
template class basic_ostream<wchar_t>;
template class basic_istream<wchar_t>;
template class basic_iostream<wchar_t>;
template streamsize __copy_streambufs(wstreambuf *, wstreambuf *);
template wostream &endl(wostream &);
template wostream &ends(wostream &);
template wostream &flush(wostream &);
template wostream &operator<<(wostream &, char);
template wostream &operator<<(wostream &, wchar_t);
template wostream &operator<<(wostream &, const char *);
template wostream &operator<<(wostream &, const wchar_t *);
template wostream &operator<<(wostream &, const wstring &);
template wistream &ws(wistream &);
template wistream &getline(wistream &, wstring &);
template wistream &operator>>(wistream &, wchar_t &);
template wistream &operator>>(wistream &, wstring &);
template void __istream_extract(wistream &, wchar_t *, streamsize);
template wistream &wistream::_M_extract(bool &);
template wistream &wistream::_M_extract(unsigned short &);
template wistream &wistream::_M_extract(unsigned &);
template wistream &wistream::_M_extract(long &);
template wistream &wistream::_M_extract(unsigned long &);
template wistream &wistream::_M_extract(long long &);
template wistream &wistream::_M_extract(unsigned long long &);
template wistream &wistream::_M_extract(float &);
template wistream &wistream::_M_extract(double &);
template wistream &wistream::_M_extract(long double &);
template wistream &wistream::_M_extract(void *&);

#define INSTANTIATE_MANIPULATOR(Manipulator)                                                       \
    template wostream &operator<<(wostream &, Manipulator);                                        \
    template wistream &operator>>(wistream &, Manipulator);

INSTANTIATE_MANIPULATOR(_Setfill<wchar_t>)
INSTANTIATE_MANIPULATOR(_Setiosflags)
INSTANTIATE_MANIPULATOR(_Resetiosflags)
INSTANTIATE_MANIPULATOR(_Setbase)
INSTANTIATE_MANIPULATOR(_Setprecision)
INSTANTIATE_MANIPULATOR(_Setw)

// These have the names and sizes that <iostream> declares.
forebode::Immortal<wostream> wcout, wcerr, wclog;
forebode::Immortal<wistream> wcin;

} // namespace std

template class __gnu_cxx::stdio_sync_filebuf<wchar_t>;

[[gnu::constructor(forebode::OUTPUT_STAGE)]] static void create_wide_streams() {
    static forebode::Immortal<__gnu_cxx::stdio_sync_filebuf<wchar_t>> input, output, error;
    // The first call of `fill` writes.
    std::wcout.create(&output.create(stdout)).fill();
    std::wcerr.create(&error.create(stderr)).fill();
    std::wclog.create(&*error).fill();
    std::wcin.create(&input.create(stdin)).tie(&*std::wcout);
    (*std::wcerr).setf(ios_base::unitbuf);
    (*std::wcerr).tie(&*std::wcout);
}
