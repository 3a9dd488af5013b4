// Writing and reading dates in the classic locale, for `put_time` and `get_time`.

#include <istream>
#include <time.h>
#include <typeinfo>

// Part of `time_get` is specialised, which may not follow a declaration that it is elsewhere.
#pragma push_macro("_GLIBCXX_EXTERN_TEMPLATE")
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0
#include <bits/locale_facets_nonio.h>
#pragma pop_macro("_GLIBCXX_EXTERN_TEMPLATE")

#include "streams.h"

namespace std {

template <>
void __timepunct<char>::_M_put(char *to, size_t room, const char *format,
                               const tm *date) const noexcept {
    if (strftime(to, room, format, date) == 0)
        *to = '\0';
}

template <> void __timepunct<char>::_M_initialize_timepunct(__c_locale) {
    // In the order of the members that they fill.
    static const char *const words[] = {
        "%m/%d/%y", "%m/%d/%y", "%H:%M:%S", "%H:%M:%S", "%a %b %e %H:%M:%S %Y",
        "%a %b %e %H:%M:%S %Y", "AM", "PM", "%I:%M:%S %p",
        "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
        "Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat",
        "January", "February", "March", "April", "May", "June", "July", "August", "September",
        "October", "November", "December",
        "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    static_assert(offsetof(__cache_type, _M_allocated) - offsetof(__cache_type, _M_date_format) ==
                  sizeof words);
    if (!_M_data)
        _M_data = new __cache_type;
    __builtin_memcpy(&_M_data->_M_date_format, words, sizeof words);
}

template <>
const char *__timepunct_cache<char>::_S_timezones[14] = {
    "GMT", "HST", "AKST", "PST", "MST", "CST", "EST", "AST", "NST", "CET", "IST", "EET", "CST", "JST"};

#if _GLIBCXX_RELEASE >= 12
// Works out the fields that follow from those that were read.
void __time_get_state::_M_finalize_state(tm *date) {
    if (_M_have_uweek || _M_have_wweek)
        __forebode_unsupported("reading the number of a week with `std::time_get`");
    if (_M_have_I && _M_is_pm)
        date->tm_hour += 12;
    if (_M_have_century)
        date->tm_year = (_M_century - 19) * 100 + (_M_want_century ? date->tm_year % 100 : 0);
    if (!_M_want_xday)
        return;
    bool counts_days = _M_have_yday && !(_M_have_mon && _M_have_mday);
    tm whole{};
    whole.tm_year = date->tm_year;
    whole.tm_mon = counts_days ? 0 : date->tm_mon;
    whole.tm_mday = counts_days ? date->tm_yday + 1 : date->tm_mday;
    timegm(&whole);
    if (counts_days && !_M_have_mon)
        date->tm_mon = whole.tm_mon;
    if (counts_days && !_M_have_mday)
        date->tm_mday = whole.tm_mday;
    if (!_M_have_wday)
        date->tm_wday = whole.tm_wday;
    if (!_M_have_yday)
        date->tm_yday = whole.tm_year == date->tm_year ? whole.tm_yday : -1;
}

// The header's version lets fields such as %I and %p combine only when GCC compiles it.
template <>
istreambuf_iterator<char> time_get<char>::get(iter_type in, iter_type end, ios_base &stream,
                                              ios_base::iostate &state, tm *date,
                                              const char *format, const char *format_end) const {
    if (typeid(*this) != typeid(time_get))
        __forebode_unsupported("reading a format with a class derived from `std::time_get`");
    __time_get_state found{};
    state = ios_base::goodbit;
    in = _M_extract_via_format(in, end, stream, state, date, string(format, format_end).c_str(),
                               found);
    found._M_finalize_state(date);
    if (in == end)
        state |= ios_base::eofbit;
    return in;
}
#endif

template class __timepunct<char>;
template class time_put<char>;
template class time_get<char>;
INSTANTIATE_ACCESSORS(__timepunct<char>)
INSTANTIATE_ACCESSORS(time_put<char>)
INSTANTIATE_ACCESSORS(time_get<char>)

} // namespace std

[[gnu::constructor(forebode::FACET_STAGE)]] static void add_time_facets() {
    static forebode::Immortal<std::__timepunct_cache<char>> words;
    forebode::add_classic<std::__timepunct<char>>(std::locale::time, &words.create(size_t(1)));
    forebode::add_classic<std::time_put<char>>(std::locale::time);
    forebode::add_classic<std::time_get<char>>(std::locale::time);
}
