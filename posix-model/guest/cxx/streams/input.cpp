// `istream` and `cin`.

#include <istream>
#include <limits>

#include "streams.h"

namespace {

using std::ios_base, std::istream, std::streamsize;

constexpr streamsize UNLIMITED = std::numeric_limits<streamsize>::max();

// Indexing the table would pin a symbolic character.
bool is_space(const istream &in, int character) {
    auto &ctype = std::__check_facet(in._M_ctype);
    if (ctype.table() != ctype.classic_table())
        return ctype.is(ctype.space, character);
    return (character == ' ') | (unsigned(character - '\t') <= '\r' - '\t');
}

ios_base::iostate eof_if(bool holds) { return holds ? ios_base::eofbit : ios_base::goodbit; }
ios_base::iostate fail_if(bool holds) { return holds ? ios_base::failbit : ios_base::goodbit; }

// Takes at most `limit` characters for as long as `take` accepts them, and returns the next.
template <class Take> int take_while(istream &in, streamsize limit, Take take) {
    int character = in.rdbuf()->sgetc();
    for (; limit > 0 && character != EOF && take(character); limit--)
        character = in.rdbuf()->snextc();
    return character;
}

ios_base::iostate skip_spaces(istream &in) {
    return eof_if(take_while(in, UNLIMITED, [&](int next) { return is_space(in, next); }) == EOF);
}

// Runs `body` if the stream is good.
template <class Body> istream &read(istream &in, bool keeps_spaces, Body body) {
    if (istream::sentry(in, keeps_spaces))
        return forebode::guarded(in, body);
    return in;
}

// Reads a word of at most `limit` characters.
template <class Append> ios_base::iostate take_word(istream &in, streamsize limit, Append append) {
    streamsize length = 0;
    int next = take_while(in, limit, [&](int character) {
        if (is_space(in, character))
            return false;
        append(character);
        length++;
        return true;
    });
    return eof_if(next == EOF && length < limit) | fail_if(length == 0);
}

// Reads at most `limit` characters and then the delimiter, and counts both in `taken`.
template <class Append>
ios_base::iostate take_line(istream &in, streamsize limit, char delimiter, streamsize &taken,
                            Append append) {
    int next = take_while(in, limit, [&](int character) {
        if (char(character) == delimiter)
            return false;
        append(character);
        taken++;
        return true;
    });
    if (next == EOF)
        return ios_base::eofbit | fail_if(taken == 0);
    if (char(next) != delimiter)
        return ios_base::failbit;
    in.rdbuf()->sbumpc();
    taken++;
    return ios_base::goodbit;
}

} // namespace

namespace std {

template <> istream::sentry::sentry(istream &in, bool keeps_spaces) {
    if (in.good())
        forebode::guarded(in, [&] {
            if (in.tie())
                in.tie()->flush();
            bool skips = !keeps_spaces && in.flags() & ios_base::skipws;
            return skips && skip_spaces(in) ? ios_base::eofbit | ios_base::failbit : ios_base::goodbit;
        });
    _M_ok = in.good();
    if (!_M_ok)
        in.setstate(ios_base::failbit);
}

template <> istream &ws(istream &in) {
    return ::read(in, true, [&] { return skip_spaces(in); });
}

template <> istream &operator>>(istream &in, string &word) {
    return ::read(in, false, [&] {
        word.clear();
        streamsize width = forebode::take_width(in);
        return take_word(in, width > 0 ? width : UNLIMITED, [&](char next) { word += next; });
    });
}

void __istream_extract(istream &in, char *word, streamsize room) {
    ::read(in, false, [&] {
        streamsize width = forebode::take_width(in);
        streamsize limit = (width > 0 ? std::min(width, room) : room) - 1;
        char *end = word;
        ios_base::iostate state = take_word(in, limit, [&](char next) { *end++ = next; });
        *end = '\0';
        return state;
    });
}

template <> istream &getline(istream &in, string &line, char delimiter) {
    return ::read(in, true, [&] {
        line.clear();
        streamsize taken = 0;
        return take_line(in, UNLIMITED, delimiter, taken, [&](char next) { line += next; });
    });
}

template <> istream &istream::getline(char *line, streamsize room, char delimiter) {
    _M_gcount = 0;
    if (room > 0)
        *line = '\0';
    return ::read(*this, true, [&] {
        return take_line(*this, room - 1, delimiter, _M_gcount, [&](char next) {
            *line++ = next;
            *line = '\0';
        });
    });
}

template <> istream &istream::ignore(streamsize limit, int delimiter) {
    _M_gcount = 0;
    return ::read(*this, true, [&] { return forebode::skip_through(*this, limit, delimiter); });
}

template <> istream &istream::ignore(streamsize limit) { return ignore(limit, EOF); }

template class basic_istream<char>;
template class basic_iostream<char>;
template istream &getline(istream &, string &);
template istream &operator>>(istream &, char &);
template istream &operator>>(istream &, signed char &);
template istream &operator>>(istream &, unsigned char &);
template istream &istream::_M_extract(bool &);
template istream &istream::_M_extract(unsigned short &);
template istream &istream::_M_extract(unsigned &);
template istream &istream::_M_extract(long &);
template istream &istream::_M_extract(unsigned long &);
template istream &istream::_M_extract(long long &);
template istream &istream::_M_extract(unsigned long long &);
template istream &istream::_M_extract(float &);
template istream &istream::_M_extract(double &);
template istream &istream::_M_extract(long double &);
template istream &istream::_M_extract(void *&);

extern forebode::Immortal<ostream> cout;
forebode::Immortal<istream> cin;

} // namespace std

[[gnu::constructor(forebode::INPUT_STAGE)]] static void create_standard_input() {
    std::cin.create(&*forebode::standard_input).tie(&*std::cout);
}
