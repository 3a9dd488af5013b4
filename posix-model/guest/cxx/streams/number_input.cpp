// Reads numbers. The header's code does most of it.

// Parts of `num_get` and `istream` are specialised in this unit, which may not follow the headers'
// declarations that they are instantiated elsewhere.
#include <streambuf>
#pragma push_macro("_GLIBCXX_EXTERN_TEMPLATE")
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0
#include <bits/locale_facets.h>
#pragma pop_macro("_GLIBCXX_EXTERN_TEMPLATE")
#include <ostream>
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0

#include <errno.h>
#include <limits>
#include <stdlib.h>

#include "streams.h"

namespace {

using Input = std::istreambuf_iterator<char>;
using std::ios_base;

// Takes a sign and digits, with one branch for each, and leaves their value to `strtoul`, which
// makes one expression of symbolic digits.
template <class Integer>
Input get_decimal(std::streambuf *buffer, ios_base::iostate &state, Integer &value) {
    constexpr Integer LEAST = std::numeric_limits<Integer>::min();
    constexpr Integer GREATEST = std::numeric_limits<Integer>::max();
    int character = buffer ? buffer->sgetc() : EOF;
    bool is_negative = character == '-';
    if (is_negative || character == '+')
        character = buffer->snextc();
    std::string digits;
    for (; unsigned(character - '0') < 10; character = buffer->snextc())
        digits += character;

    int saved = errno;
    errno = 0;
    unsigned long magnitude = strtoul(digits.c_str(), nullptr, 10);
    bool goes_below = is_negative && LEAST < 0;
    bool overflows = errno == ERANGE || magnitude > static_cast<unsigned long>(GREATEST) + goes_below;
    errno = saved;
    if (overflows)
        value = goes_below ? LEAST : GREATEST;
    else
        value = is_negative ? -magnitude : magnitude;
    if (overflows || digits.empty())
        state = ios_base::failbit;
    if (character != EOF)
        return buffer;
    state |= ios_base::eofbit;
    return {};
}

template <class Float>
void convert(const char *text, Float &value, ios_base::iostate &state,
             Float (*parse)(const char *, char **)) {
    constexpr Float GREATEST = std::numeric_limits<Float>::max();
    char *end;
    value = parse(text, &end);
    if (end == text || *end)
        value = 0;
    else if (value > GREATEST || value < -GREATEST)
        value = value > 0 ? GREATEST : -GREATEST;
    else
        return;
    state = ios_base::failbit;
}

} // namespace

namespace std {

#define DEFINE_CONVERSION(Float, parse)                                                            \
    template <>                                                                                    \
    void __convert_to_v(const char *text, Float &value, ios_base::iostate &state,                  \
                        const __c_locale &) noexcept {                                             \
        convert(text, value, state, parse);                                                        \
    }

DEFINE_CONVERSION(float, strtof)
DEFINE_CONVERSION(double, strtod)
DEFINE_CONVERSION(long double, strtold)

// `found` has the sizes of the groups from the left, and `rule` from the right, where its last
// size repeats. The leftmost group may be short.
bool __verify_grouping(const char *rule, size_t rule_size, const string &found) noexcept {
    for (size_t index = 0;; index++) {
        signed char wanted = rule[std::min(index, rule_size - 1)];
        signed char size = found[found.size() - 1 - index];
        if (index + 1 == found.size())
            return wanted <= 0 || size <= wanted;
        if (size != wanted)
            return false;
    }
}

#define DEFINE_GET(Integer)                                                                        \
    template <>                                                                                    \
    Input num_get<char>::do_get(Input in, Input end, ios_base &stream, ios_base::iostate &state,   \
                                Integer &value) const {                                            \
        bool is_decimal = (stream.flags() & ios_base::basefield) == ios_base::dec;                 \
        bool is_classic = !forebode::punctuation(stream)._M_allocated;                             \
        if (is_decimal && is_classic && in._M_c == EOF && !end._M_sbuf)                            \
            return get_decimal(in._M_sbuf, state, value);                                          \
        return _M_extract_int(in, end, stream, state, value);                                      \
    }

DEFINE_GET(long)
DEFINE_GET(long long)
DEFINE_GET(unsigned short)
DEFINE_GET(unsigned)
DEFINE_GET(unsigned long)
DEFINE_GET(unsigned long long)

template class num_get<char>;
INSTANTIATE_ACCESSORS(num_get<char>)

} // namespace std

[[gnu::constructor(forebode::FACET_STAGE)]] static void add_number_input() {
    forebode::add_classic<std::num_get<char>>(std::locale::numeric);
}
