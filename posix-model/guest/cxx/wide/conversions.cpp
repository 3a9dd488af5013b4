// The `codecvt` facets between UTF-8 and wider characters. The classic locale's own, for `wchar_t`,
// is the same but for a limit that leaves only ASCII.

#include <codecvt>
#include <string.h>

#include "streams.h"

namespace {

using Base = std::codecvt_base;
using Result = Base::result;

constexpr char32_t LAST_ASCII = 0x7f, LAST_BASIC = 0xffff, LAST = 0x10ffff;
constexpr char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

bool is_surrogate(char32_t point) { return point - 0xd800 < 0x800; }
bool is_trailing(char32_t unit) { return unit - 0xdc00 < 0x400; }
int utf8_size(char32_t point) {
    return point < 0x80 ? 1 : point < 0x800 ? 2 : point <= LAST_BASIC ? 3 : 4;
}

struct Encoding {
    unsigned long last;
    // Whether a point beyond 16 bits takes two characters.
    bool has_pairs;
    int mode = 0;

    // Moves `at` only if the result is `ok`.
    Result decode(const char *&at, const char *end, char32_t &point) const {
        unsigned char first = *at;
        int size = first < 0x80 ? 1 : __builtin_clz(~(unsigned(first) << 24));
        if (first >= 0x80 && (size == 1 || size > utf8_size(last)))
            return Base::error;
        point = size == 1 ? first : first & 0x7f >> size;
        for (int index = 1; index < size; index++) {
            if (at + index == end)
                return Base::partial;
            if ((at[index] & 0xc0) != 0x80)
                return Base::error;
            point = point << 6 | (at[index] & 0x3f);
        }
        if (point > last || is_surrogate(point) || utf8_size(point) != size)
            return Base::error;
        at += size;
        return Base::ok;
    }

    const char *past_header(const char *from, const char *end) const {
        bool skips =
            mode & std::consume_header && end - from >= 3 && memcmp(from, BYTE_ORDER_MARK, 3) == 0;
        return skips ? from + 3 : from;
    }

    int width(char32_t point) const { return has_pairs && point > LAST_BASIC ? 2 : 1; }

    template <class Wide>
    Result in(const char *&from, const char *from_end, Wide *&to, Wide *to_end) const {
        for (from = past_header(from, from_end); from < from_end;) {
            const char *next = from;
            char32_t point;
            if (Result result = to == to_end ? Base::partial : decode(next, from_end, point))
                return result;
            if (to_end - to < width(point))
                return Base::partial;
            if (width(point) == 2) {
                *to++ = 0xd800 + ((point - 0x10000) >> 10);
                point = 0xdc00 + (point & 0x3ff);
            }
            *to++ = point;
            from = next;
        }
        return Base::ok;
    }

    template <class Wide>
    Result out(const Wide *&from, const Wide *from_end, char *&to, char *to_end) const {
        if (mode & std::generate_header) {
            if (to_end - to < 3)
                return Base::partial;
            to = static_cast<char *>(mempcpy(to, BYTE_ORDER_MARK, 3));
        }
        while (from < from_end) {
            char32_t point = *from;
            bool is_pair = has_pairs && is_surrogate(point) && !is_trailing(point);
            if (is_pair && from + 1 == from_end)
                return Base::partial;
            if (is_pair && is_trailing(from[1]))
                point = 0x10000 + ((point & 0x3ff) << 10 | (from[1] & 0x3ff));
            if (point > last || is_surrogate(point))
                return Base::error;
            int size = utf8_size(point);
            if (to_end - to < size)
                return Base::partial;
            *to++ = (size > 1 ? 0xff00 >> size : 0) | point >> 6 * (size - 1);
            for (int rest = size - 1; rest--;)
                *to++ = 0x80 | (point >> 6 * rest & 0x3f);
            from += 1 + is_pair;
        }
        return Base::ok;
    }

    int length(const char *start, const char *end, size_t room) const {
        const char *at = past_header(start, end), *next = at;
        for (char32_t point;
             next < end && decode(next, end, point) == Base::ok && width(point) <= room; at = next)
            room -= width(point);
        return at - start;
    }

    int max_length() const { return utf8_size(last) + (mode & std::consume_header ? 3 : 0); }
};

} // namespace

#define DEFINE_CONVERSION(Facet, Wide, ...)                                                        \
    Result Facet::do_out(mbstate_t &, const Wide *from, const Wide *from_end,                      \
                         const Wide *&from_next, char *to, char *to_end, char *&to_next) const {   \
        return Encoding{__VA_ARGS__}.out(from_next = from, from_end, to_next = to, to_end);        \
    }                                                                                              \
    Result Facet::do_in(mbstate_t &, const char *from, const char *from_end,                       \
                        const char *&from_next, Wide *to, Wide *to_end, Wide *&to_next) const {    \
        return Encoding{__VA_ARGS__}.in(from_next = from, from_end, to_next = to, to_end);         \
    }                                                                                              \
    Result Facet::do_unshift(mbstate_t &, char *to, char *, char *&to_next) const {                \
        to_next = to;                                                                              \
        return noconv;                                                                             \
    }                                                                                              \
    int Facet::do_length(mbstate_t &, const char *from, const char *end, size_t room) const {      \
        return Encoding{__VA_ARGS__}.length(from, end, room);                                      \
    }                                                                                              \
    int Facet::do_max_length() const noexcept { return Encoding{__VA_ARGS__}.max_length(); }       \
    int Facet::do_encoding() const noexcept { return Facet::do_max_length() == 1; }                \
    bool Facet::do_always_noconv() const noexcept { return false; }

#define DEFINE_STANDARD(Facet, Wide, ...)                                                          \
    using Facet = codecvt<Wide, char, mbstate_t>;                                                  \
    locale::id Facet::id;                                                                          \
    Facet::~codecvt() {}                                                                           \
    DEFINE_CONVERSION(Facet, Wide, __VA_ARGS__)

#define DEFINE_UNICODE(Wide, most)                                                                 \
    __codecvt_utf8_base<Wide>::~__codecvt_utf8_base() {}                                           \
    __codecvt_utf8_utf16_base<Wide>::~__codecvt_utf8_utf16_base() {}                               \
    DEFINE_CONVERSION(__codecvt_utf8_base<Wide>, Wide, std::min<unsigned long>(_M_maxcode, most),  \
                      false, _M_mode)                                                              \
    DEFINE_CONVERSION(__codecvt_utf8_utf16_base<Wide>, Wide, _M_maxcode, true, _M_mode)

namespace std {

DEFINE_STANDARD(Ascii, wchar_t, LAST_ASCII, false)
DEFINE_STANDARD(Utf16, char16_t, LAST, true)
DEFINE_STANDARD(Utf32, char32_t, LAST, false)
DEFINE_UNICODE(wchar_t, LAST)
DEFINE_UNICODE(char16_t, LAST_BASIC)
DEFINE_UNICODE(char32_t, LAST)

Ascii::codecvt(size_t references) : __codecvt_abstract_base(references) {}
INSTANTIATE_ACCESSORS(Ascii)

} // namespace std

[[gnu::constructor(forebode::FACET_STAGE)]] static void add_wide_conversions() {
    forebode::add_classic<std::Ascii>(std::locale::ctype);
    forebode::add_classic<std::Utf16>(std::locale::ctype);
    forebode::add_classic<std::Utf32>(std::locale::ctype);
}
