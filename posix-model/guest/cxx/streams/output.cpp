// `ostream` and its manipulators.

#include <ostream>

#include "streams.h"

namespace std {

// As in the header, but for the width, which that version always writes.
template <> ostream &__ostream_insert(ostream &out, const char *text, streamsize length) {
    ostream::sentry is_ready(out);
    if (!is_ready)
        return out;
    return forebode::guarded(out, [&] {
        streamsize padding = forebode::take_width(out) - length;
        auto write = [&](const char *part, streamsize size) {
            return out.rdbuf()->sputn(part, size) == size ? ios_base::goodbit : ios_base::badbit;
        };
        if (padding <= 0)
            return write(text, length);
        bool is_left = (out.flags() & ios_base::adjustfield) == ios_base::left;
        string field(text, length);
        field.insert(is_left ? length : 0, padding, out.fill());
        return write(field.data(), field.size());
    });
}

template class basic_ostream<char>;
template ostream &endl(ostream &);
template ostream &ends(ostream &);
template ostream &flush(ostream &);
template ostream &operator<<(ostream &, char);
template ostream &operator<<(ostream &, signed char);
template ostream &operator<<(ostream &, unsigned char);
template ostream &operator<<(ostream &, const char *);
template ostream &operator<<(ostream &, const signed char *);
template ostream &operator<<(ostream &, const unsigned char *);
template ostream &operator<<(ostream &, const string &);
template ostream &ostream::_M_insert(bool);
template ostream &ostream::_M_insert(long);
template ostream &ostream::_M_insert(unsigned long);
template ostream &ostream::_M_insert(long long);
template ostream &ostream::_M_insert(unsigned long long);
template ostream &ostream::_M_insert(double);
template ostream &ostream::_M_insert(long double);
template ostream &ostream::_M_insert(const void *);

} // namespace std
