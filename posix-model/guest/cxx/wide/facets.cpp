// The facets of wide characters in the classic locale, which has only ASCII.

#include "specialising.h"

#include <bits/locale_classes.h>
#include <wchar.h>
#include <wctype.h>

#include "streams.h"

namespace std {

using WideClasses = ctype<wchar_t>;

static bool is_ascii(wchar_t character) { return unsigned(character) < 128; }

static ctype_base::mask classes_of(wchar_t character) {
    return is_ascii(character) ? ctype<char>::classic_table()[character] : 0;
}

locale::id WideClasses::id;
WideClasses::ctype(size_t references) : __ctype_abstract_base(references) {}
WideClasses::~ctype() {}

bool WideClasses::do_is(mask wanted, wchar_t character) const {
    return classes_of(character) & wanted;
}
wchar_t WideClasses::do_toupper(wchar_t character) const { return towupper(character); }
wchar_t WideClasses::do_tolower(wchar_t character) const { return towlower(character); }
wchar_t WideClasses::do_widen(char byte) const { return is_ascii(byte) ? byte : WEOF; }
char WideClasses::do_narrow(wchar_t character, char other) const {
    return is_ascii(character) ? character : other;
}

const wchar_t *WideClasses::do_is(const wchar_t *at, const wchar_t *end, mask *classes) const {
    while (at < end)
        *classes++ = classes_of(*at++);
    return end;
}

const wchar_t *WideClasses::do_scan_is(mask wanted, const wchar_t *at, const wchar_t *end) const {
    while (at < end && !do_is(wanted, *at))
        at++;
    return at;
}

const wchar_t *WideClasses::do_scan_not(mask wanted, const wchar_t *at, const wchar_t *end) const {
    while (at < end && do_is(wanted, *at))
        at++;
    return at;
}

const wchar_t *WideClasses::do_toupper(wchar_t *at, const wchar_t *end) const {
    for (; at < end; at++)
        *at = towupper(*at);
    return end;
}

const wchar_t *WideClasses::do_tolower(wchar_t *at, const wchar_t *end) const {
    for (; at < end; at++)
        *at = towlower(*at);
    return end;
}

const char *WideClasses::do_widen(const char *at, const char *end, wchar_t *to) const {
    while (at < end)
        *to++ = WideClasses::do_widen(*at++);
    return end;
}

const wchar_t *WideClasses::do_narrow(const wchar_t *at, const wchar_t *end, char other,
                                      char *to) const {
    while (at < end)
        *to++ = WideClasses::do_narrow(*at++, other);
    return end;
}

template <> void numpunct<wchar_t>::_M_initialize_numpunct(__c_locale) {
    if (!_M_data)
        _M_data = new __cache_type;
    _M_data->_M_grouping = "";
    _M_data->_M_decimal_point = L'.';
    _M_data->_M_thousands_sep = L',';
    _M_data->_M_truename_size = wcslen(_M_data->_M_truename = L"true");
    _M_data->_M_falsename_size = wcslen(_M_data->_M_falsename = L"false");
    std::copy(__num_base::_S_atoms_out, __num_base::_S_atoms_out + __num_base::_S_oend,
              _M_data->_M_atoms_out);
    std::copy(__num_base::_S_atoms_in, __num_base::_S_atoms_in + __num_base::_S_iend,
              _M_data->_M_atoms_in);
}

template <> numpunct<wchar_t>::~numpunct() { delete _M_data; }

template <>
int collate<wchar_t>::_M_compare(const wchar_t *one, const wchar_t *other) const noexcept {
    int order = wcscmp(one, other);
    return (order > 0) - (order < 0);
}

template <>
size_t collate<wchar_t>::_M_transform(wchar_t *to, const wchar_t *from,
                                      size_t room) const noexcept {
    size_t length = wcslen(from);
    if (length < room)
        wcscpy(to, from);
    return length;
}

template class numpunct<wchar_t>;
template class num_put<wchar_t>;
template class num_get<wchar_t>;
template class collate<wchar_t>;
INSTANTIATE_ACCESSORS(ctype<wchar_t>)
INSTANTIATE_ACCESSORS(numpunct<wchar_t>)
INSTANTIATE_ACCESSORS(num_put<wchar_t>)
INSTANTIATE_ACCESSORS(num_get<wchar_t>)
INSTANTIATE_ACCESSORS(collate<wchar_t>)

} // namespace std

namespace forebode {

[[gnu::constructor(FACET_STAGE)]] static void add_wide_facets() {
    using Punctuation = std::numpunct<wchar_t>;
    static Immortal<Punctuation::__cache_type> cache;
    add_classic<std::ctype<wchar_t>>(std::locale::ctype);
    add_classic<Punctuation>(std::locale::numeric, &cache.create(size_t(1)));
    add_classic<std::num_put<wchar_t>>(std::locale::numeric);
    add_classic<std::num_get<wchar_t>>(std::locale::numeric);
    add_classic<std::collate<wchar_t>>(std::locale::collate);
    (*classic_locale)._M_caches[place_of<Punctuation>()] = &*cache;
    fill_wide_cache = [](const std::locale &locale) {
        auto *own = new Punctuation::__cache_type;
        locale._M_impl->_M_install_cache(own, place_of<Punctuation>());
        own->_M_cache(locale);
    };
}

} // namespace forebode
