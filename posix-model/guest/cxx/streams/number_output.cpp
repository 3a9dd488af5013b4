// Writes numbers. `printf` spells them, which is one step, and keeps an integer symbolic.

#include <ios>
#include <string.h>

#include "streams.h"

namespace {

using Output = std::ostreambuf_iterator<char>;
using std::ios_base;

// `prefix` is the length of the sign or "0x", after which `std::internal` pads.
Output put_field(Output out, ios_base &stream, char fill, const char *text, size_t length,
                 size_t prefix) {
    std::streamsize padding = forebode::take_width(stream) - length;
    if (padding <= 0)
        return out._M_put(text, length);
    ios_base::fmtflags side = stream.flags() & ios_base::adjustfield;
    size_t split = side == ios_base::left ? length : side == ios_base::internal ? prefix : 0;
    std::string field(text, length);
    field.insert(split, padding, fill);
    return out._M_put(field.data(), field.size());
}

// `digits` is where the digits that may be grouped start.
Output put_number(Output out, ios_base &stream, char fill, char *text, size_t length, size_t prefix,
                  size_t digits, const char *digit_set) {
    auto &punctuation = forebode::punctuation(stream);
    if (!punctuation._M_use_grouping)
        return put_field(out, stream, fill, text, length, prefix);
    char *first = text + digits, *end = first + strspn(first, digit_set);
    std::string grouped(2 * length, '\0');
    char *at = std::copy(text, first, grouped.data());
    if (first != end)
        at = std::__add_grouping(at, punctuation._M_thousands_sep, punctuation._M_grouping,
                                 punctuation._M_grouping_size, first, end);
    at = std::copy(end, text + length, at);
    return put_field(out, stream, fill, grouped.data(), at - grouped.data(), prefix);
}

Output put_integer(Output out, ios_base &stream, char fill, ios_base::fmtflags flags,
                   unsigned long value, bool is_signed) {
    ios_base::fmtflags base = flags & ios_base::basefield, side = flags & ios_base::adjustfield;
    bool is_decimal = base != ios_base::oct && base != ios_base::hex;
    const char *format = is_signed ? flags & ios_base::showpos ? "%+*ld" : "%*ld" : "%*lu";
    if (base == ios_base::oct)
        format = flags & ios_base::showbase ? "%#*lo" : "%*lo";
    else if (base == ios_base::hex && flags & ios_base::uppercase)
        format = flags & ios_base::showbase ? "%#*lX" : "%*lX";
    else if (base == ios_base::hex)
        format = flags & ios_base::showbase ? "%#*lx" : "%*lx";

    // Only what is printed stays symbolic; text in memory pins the number.
    FILE *file = forebode::StandardBuffer::file_behind(out._M_sbuf);
    bool pads_as_printf = stream.width() <= 0 || (fill == ' ' && side != ios_base::internal);
    if (file && pads_as_printf && !forebode::punctuation(stream)._M_use_grouping && !out.failed()) {
        int width = std::max<std::streamsize>(forebode::take_width(stream), 0);
        out._M_failed = fprintf(file, format, side == ios_base::left ? -width : width, value) < 0;
        return out;
    }
    char text[32];
    size_t length = snprintf(text, sizeof text, format, 0, value);
    bool shows_base = !is_decimal && flags & ios_base::showbase && length > 1;
    size_t prefix = is_decimal ? text[0] < '0' : shows_base && base == ios_base::hex ? 2 : 0;
    size_t digits = shows_base && base == ios_base::oct ? 1 : prefix;
    return put_number(out, stream, fill, text, length, prefix, digits, "0123456789abcdefABCDEF");
}

template <class Float>
Output put_float(Output out, ios_base &stream, char fill, char modifier, Float value) {
    char format[16], small[64];
    std::__num_base::_S_format_float(stream, format, modifier);
    bool is_hexadecimal = (stream.flags() & ios_base::floatfield) == ios_base::floatfield;
    int precision = stream.precision() < 0 ? 6 : stream.precision();
    auto spell = [&](char *to, size_t room) -> size_t {
        return is_hexadecimal ? snprintf(to, room, format, value)
                              : snprintf(to, room, format, precision, value);
    };
    char *text = small;
    size_t length = spell(small, sizeof small);
    std::string large;
    if (length >= sizeof small) {
        large.resize(length);
        spell(text = large.data(), length + 1);
    }
    if (char point = forebode::punctuation(stream)._M_decimal_point; point != '.')
        if (char *at = strchr(text, '.'))
            *at = point;
    size_t sign = text[0] == '-' || text[0] == '+';
    size_t prefix = is_hexadecimal && text[0] == '0' ? 2 : sign;
    return put_number(out, stream, fill, text, length, prefix, sign, "0123456789");
}

} // namespace

namespace std {

void __num_base::_S_format_float(const ios_base &stream, char *format, char modifier) noexcept {
    ios_base::fmtflags flags = stream.flags(), notation = flags & ios_base::floatfield;
    *format++ = '%';
    if (flags & ios_base::showpos)
        *format++ = '+';
    if (flags & ios_base::showpoint)
        *format++ = '#';
    if (notation != ios_base::floatfield)
        format = stpcpy(format, ".*");
    if (modifier)
        *format++ = modifier;
    const char *cases = notation == ios_base::fixed        ? "ff"
                        : notation == ios_base::scientific ? "eE"
                        : notation == ios_base::floatfield ? "aA"
                                                           : "gG";
    *format++ = cases[bool(flags & ios_base::uppercase)];
    *format = '\0';
}

#define DEFINE_PUT(Type)                                                                           \
    template <> Output num_put<char>::do_put(Output out, ios_base &stream, char fill, Type value) const

DEFINE_PUT(long) { return put_integer(out, stream, fill, stream.flags(), value, true); }
DEFINE_PUT(long long) { return put_integer(out, stream, fill, stream.flags(), value, true); }
DEFINE_PUT(unsigned long) { return put_integer(out, stream, fill, stream.flags(), value, false); }
DEFINE_PUT(double) { return put_float(out, stream, fill, '\0', value); }
DEFINE_PUT(long double) { return put_float(out, stream, fill, 'L', value); }

DEFINE_PUT(unsigned long long) {
    return put_integer(out, stream, fill, stream.flags(), value, false);
}

DEFINE_PUT(const void *) {
    ios_base::fmtflags flags = stream.flags() & ios_base::adjustfield;
    flags |= ios_base::hex | ios_base::showbase;
    return put_integer(out, stream, fill, flags, reinterpret_cast<unsigned long>(value), false);
}

DEFINE_PUT(bool) {
    if (!(stream.flags() & ios_base::boolalpha))
        return put_integer(out, stream, fill, stream.flags(), value, true);
    auto &names = forebode::punctuation(stream);
    return value ? put_field(out, stream, fill, names._M_truename, names._M_truename_size, 0)
                 : put_field(out, stream, fill, names._M_falsename, names._M_falsename_size, 0);
}

template class num_put<char>;
INSTANTIATE_ACCESSORS(num_put<char>)

} // namespace std

[[gnu::constructor(forebode::FACET_STAGE)]] static void add_number_output() {
    forebode::add_classic<std::num_put<char>>(std::locale::numeric);
}
