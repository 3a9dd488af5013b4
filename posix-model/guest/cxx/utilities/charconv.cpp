// `to_chars` and `from_chars` for floating-point numbers, over `snprintf` and `strtod`.

#include <charconv>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <string>

#include "runtime.h"

namespace {

using std::chars_format, std::string;

// Stands for the overloads without a format, which take the shorter of fixed and scientific.
constexpr chars_format PLAIN{};

void parse(const char *text, char **end, float &value) { value = strtof(text, end); }
void parse(const char *text, char **end, double &value) { value = strtod(text, end); }
void parse(const char *text, char **end, long double &value) { value = strtold(text, end); }

string spell(const char *format, int precision, long double value) {
    string text(snprintf(nullptr, 0, format, precision, value), '\0');
    snprintf(text.data(), text.size() + 1, format, precision, value);
    return text;
}

// The shortest scientific form that reads back as `value`, which is finite and not negative.
template <class Float> string shortest(Float value) {
    auto reads_back = [&](const string &text) {
        Float read;
        parse(text.c_str(), nullptr, read);
        return read == value;
    };
    for (int precision = 0;; precision++) {
        string text = spell("%.*Le", precision, value);
        if (reads_back(text))
            return text;
        // Above a power of two there is more room than below, so the nearest is not the only hope.
        if (char &last = text[text.find('e') - 1]; last++ < '9' && reads_back(text))
            return text;
    }
}

string in_fixed_form(const string &scientific, int exponent, long double value) {
    string digits = scientific.substr(0, scientific.find('e')).erase(1, 1);
    if (exponent >= int(digits.size()) - 1)
        return spell("%.*Lf", 0, value);
    return exponent < 0 ? "0." + string(-exponent - 1, '0') + digits
                        : digits.insert(exponent + 1, ".");
}

template <class Float> string in_hexadecimal(Float value, int precision) {
    bool widens_exactly = sizeof(Float) == sizeof(double) ||
                          (sizeof(Float) == sizeof(float) && (value == 0 || __builtin_isnormal(value)));
    if (!widens_exactly)
        __forebode_unsupported("`std::to_chars` in hexadecimal of a `long double` or a subnormal `float`");
    string text(snprintf(nullptr, 0, "%.*a", precision, double(value)), '\0');
    snprintf(text.data(), text.size() + 1, "%.*a", precision, double(value));
    return text.erase(0, 2);
}

template <class Float> string spell_magnitude(Float value, chars_format format, const int *precision) {
    if (!__builtin_isfinite(value))
        return value == value ? "inf" : "nan";
    if (format == chars_format::hex)
        return in_hexadecimal(value, precision ? *precision : -1);
    if (precision)
        return spell(format == chars_format::fixed        ? "%.*Lf"
                     : format == chars_format::scientific ? "%.*Le"
                                                          : "%.*Lg",
                     *precision, value);
    string scientific = shortest(value);
    int exponent = atoi(strchr(scientific.c_str(), 'e') + 1);
    if (format == chars_format::scientific ||
        (format == chars_format::general && (exponent < -4 || exponent >= 6)))
        return scientific;
    string fixed = in_fixed_form(scientific, exponent, value);
    return format == PLAIN && scientific.size() < fixed.size() ? scientific : fixed;
}

template <class Float>
std::to_chars_result write_float(char *to, char *end, Float value, chars_format format,
                                 const int *precision) {
    int saved = errno;
    bool is_negative = __builtin_signbit(value);
    string text = spell_magnitude(is_negative ? -value : value, format, precision);
    text.insert(0, is_negative, '-');
    errno = saved;
    if (text.size() > size_t(end - to))
        return {end, std::errc::value_too_large};
    return {to + text.copy(to, text.size()), {}};
}

template <class Float>
std::from_chars_result read_float(const char *from, const char *end, Float &value,
                                  chars_format format) {
    const char *body = from + (from < end && *from == '-');
    bool is_word = body < end && *body && strchr("iInN", *body);
    bool is_hexadecimal = format == chars_format::hex && !is_word;
    // `strtod` gets only the characters that this format can have.
    const char *allowed = is_hexadecimal                  ? "0123456789.abcdefABCDEFpP+-"
                          : format == chars_format::fixed ? "0123456789."
                                                          : "0123456789.eE+-";
    const char *stop = body;
    while (stop < end && *stop && (is_word ? *stop > ' ' : strchr(allowed, *stop) != nullptr))
        stop++;
    string text = (is_hexadecimal ? "0x" : "") + string(body, stop);

    int saved = errno;
    errno = 0;
    Float magnitude;
    char *parsed;
    parse(text.c_str(), &parsed, magnitude);
    bool is_out_of_range = errno == ERANGE && __builtin_isinf(magnitude);
    errno = saved;
    ptrdiff_t length = parsed - text.c_str() - (is_hexadecimal ? 2 : 0);
    if (length <= 0 || *body == '+' || *body == '-')
        return {from, std::errc::invalid_argument};
    string number(body, length);
    size_t exponent = number.find_first_of(is_hexadecimal ? "pP" : "eE");
    if (format == chars_format::scientific && !is_word && exponent == string::npos)
        return {from, std::errc::invalid_argument};
    if (is_out_of_range || (magnitude == 0 && number.find_first_not_of("0.") < exponent))
        return {body + length, std::errc::result_out_of_range};
    value = body == from ? magnitude : -magnitude;
    return {body + length, {}};
}

} // namespace

namespace std {

#define DEFINE_CONVERSIONS(Float)                                                                  \
    to_chars_result to_chars(char *to, char *end, Float value) noexcept {                          \
        return write_float(to, end, value, PLAIN, nullptr);                                        \
    }                                                                                              \
    to_chars_result to_chars(char *to, char *end, Float value, chars_format format) noexcept {     \
        return write_float(to, end, value, format, nullptr);                                       \
    }                                                                                              \
    to_chars_result to_chars(char *to, char *end, Float value, chars_format format,                \
                             int precision) noexcept {                                             \
        return write_float(to, end, value, format, &precision);                                    \
    }                                                                                              \
    from_chars_result from_chars(const char *from, const char *end, Float &value,                  \
                                 chars_format format) noexcept {                                   \
        return read_float(from, end, value, format);                                               \
    }

DEFINE_CONVERSIONS(float)
DEFINE_CONVERSIONS(double)
DEFINE_CONVERSIONS(long double)

} // namespace std
