// Locales: the classic one, and those that a program makes from it with facets of its own.

#include "specialising.h"

#include <stdlib.h>
#include <string.h>

#include "streams.h"

namespace {

using forebode::classic_locale;
using Facet = std::locale::facet;
using Locale = std::locale::_Impl;

constexpr size_t MOST_CLASSIC_FACETS = 24;
const Facet *classic_facets[MOST_CLASSIC_FACETS], *classic_caches[MOST_CLASSIC_FACETS];
int categories[MOST_CLASSIC_FACETS];
size_t facet_kinds;
Locale *global_locale = reinterpret_cast<Locale *>(&classic_locale);

int categories_of(size_t index) { return index < MOST_CLASSIC_FACETS ? categories[index] : 0; }

// The classic locale is not counted, so copying it writes nothing.
Locale *share(Locale *locale) {
    if (locale != &*classic_locale)
        forebode::add_reference(locale->_M_refcount);
    return locale;
}

void release(Locale *locale) {
    if (locale != &*classic_locale && forebode::drop_reference(locale->_M_refcount))
        delete locale;
}

void assign(const Facet *&place, const Facet *facet) {
    if (facet)
        forebode::add_reference(facet->_M_refcount);
    if (place && forebode::drop_reference(place->_M_refcount))
        delete place;
    place = facet;
}

void resize(const Facet **&facets, size_t from, size_t to) {
    const Facet **resized = new const Facet *[to]();
    std::copy(facets, facets + from, resized);
    delete[] facets;
    facets = resized;
}

// Fills what the headers would fill on first use, by which time threads may share the locale.
void fill_caches(Locale *locale) {
    auto *ctype = locale->_M_facets[forebode::place_of<std::ctype<char>>()];
    if (auto *characters = static_cast<const std::ctype<char> *>(ctype); !characters->_M_widen_ok) {
        characters->_M_widen_init();
        characters->_M_narrow_init();
    }
    auto *cache = new std::__numpunct_cache<char>;
    assign(locale->_M_caches[forebode::place_of<std::numpunct<char>>()], cache);
    cache->_M_cache(std::locale(share(locale)));
    if (forebode::fill_wide_cache)
        forebode::fill_wide_cache(std::locale(share(locale)));
}

void require_classic(const char *name) {
    if (!name)
        std::__throw_runtime_error("locale::locale null not valid");
    for (const char *variable : {"LC_ALL", "LANG"})
        if (const char *value = *name ? nullptr : getenv(variable))
            name = value;
    if (*name && strcmp(name, "C") != 0 && strcmp(name, "POSIX") != 0)
        __forebode_unsupported(("the locale `" + std::string(name) + "`").c_str());
}

[[gnu::constructor(forebode::LOCALE_STAGE)]] void create_classic_locale() {
    classic_locale.create(size_t(1));
}

} // namespace

forebode::Immortal<Locale> forebode::classic_locale;
void (*forebode::fill_wide_cache)(const std::locale &);

void forebode::add_classic_facet(std::locale::id &id, const Facet &facet, int category) {
    classic_facets[facet_kinds] = &facet;
    categories[facet_kinds] = category;
    id._M_index = ++facet_kinds;
}

namespace std {

size_t locale::id::_M_id() const noexcept {
    size_t index = __atomic_load_n(&_M_index, __ATOMIC_RELAXED);
    if (index == 0) {
        size_t fresh = __atomic_add_fetch(&facet_kinds, 1, __ATOMIC_RELAXED);
        if (__atomic_compare_exchange_n(&_M_index, &index, fresh, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            index = fresh;
    }
    return index - 1;
}

locale::facet::~facet() {}

// Facets keep a C locale for the functions that they call, and all of ours use the only one.
__c_locale locale::facet::_S_get_c_locale() { return nullptr; }
const char *locale::facet::_S_get_c_name() noexcept { return "C"; }
__c_locale locale::facet::_S_clone_c_locale(__c_locale &) noexcept { return nullptr; }
void locale::facet::_S_destroy_c_locale(__c_locale &) {}

void locale::facet::_S_create_c_locale(__c_locale &created, const char *name, __c_locale) {
    require_classic(name);
    created = nullptr;
}

// The first name is "C", or null for a locale that has none. The headers delete it.
locale::_Impl::_Impl(size_t references) noexcept
    : _M_refcount(references), _M_facets(classic_facets), _M_facets_size(MOST_CLASSIC_FACETS),
      _M_caches(classic_caches) {
    static const char *const names[] = {"C"};
    _M_names = const_cast<char **>(names);
}

locale::_Impl::_Impl(const _Impl &other, size_t references)
    : _M_refcount(references), _M_facets(new const facet *[other._M_facets_size]()),
      _M_facets_size(other._M_facets_size), _M_caches(new const facet *[_M_facets_size]()),
      _M_names(new char *[1] {other._M_names[0] ? new char[2]{"C"} : nullptr}) {
    for (size_t index = 0; index < _M_facets_size; index++) {
        assign(_M_facets[index], other._M_facets[index]);
        assign(_M_caches[index], other._M_caches[index]);
    }
}

locale::_Impl::~_Impl() noexcept {
    for (size_t index = 0; index < _M_facets_size; index++) {
        assign(_M_facets[index], nullptr);
        assign(_M_caches[index], nullptr);
    }
    delete[] _M_facets;
    delete[] _M_caches;
    delete[] _M_names[0];
    delete[] _M_names;
}

void locale::_Impl::_M_install_facet(const id *kind, const facet *facet) {
    if (!facet)
        return;
    size_t index = kind->_M_id();
    if (index >= _M_facets_size) {
        resize(_M_facets, _M_facets_size, index + 1);
        resize(_M_caches, _M_facets_size, index + 1);
        _M_facets_size = index + 1;
    }
    assign(_M_facets[index], facet);
    if (categories_of(index) & (ctype | numeric))
        fill_caches(this);
}

void locale::_Impl::_M_replace_facet(const _Impl *source, const id *kind) {
    size_t index = kind->_M_id();
    if (index >= source->_M_facets_size || !source->_M_facets[index])
        __throw_runtime_error("locale::_Impl::_M_replace_facet");
    _M_install_facet(kind, source->_M_facets[index]);
}

void locale::_Impl::_M_install_cache(const facet *cache, size_t index) {
    assign(_M_caches[index], cache);
}

locale::locale(_Impl *owned) noexcept : _M_impl(owned) {}
locale::locale(const locale &other) noexcept : _M_impl(share(other._M_impl)) {}
locale::locale() noexcept : _M_impl(share(__atomic_load_n(&global_locale, __ATOMIC_ACQUIRE))) {}
locale::locale(const char *name) : _M_impl(&*classic_locale) { require_classic(name); }
locale::~locale() noexcept { release(_M_impl); }

locale::locale(const locale &base, const char *name, category replaced)
    : locale(base, locale(name), replaced) {}

locale::locale(const locale &base, const locale &source, category replaced)
    : _M_impl(new _Impl(*base._M_impl, 1)) {
    for (size_t index = 0; index < MOST_CLASSIC_FACETS; index++)
        if (categories[index] & replaced)
            assign(_M_impl->_M_facets[index], source._M_impl->_M_facets[index]);
    fill_caches(_M_impl);
    if (!source._M_impl->_M_names[0]) {
        delete[] _M_impl->_M_names[0];
        _M_impl->_M_names[0] = nullptr;
    }
}

const locale &locale::operator=(const locale &other) noexcept {
    _Impl *replaced = _M_impl;
    _M_impl = share(other._M_impl);
    release(replaced);
    return *this;
}

string locale::name() const { return _M_impl->_M_names[0] ? "C" : "*"; }

bool locale::operator==(const locale &other) const noexcept {
    return _M_impl == other._M_impl || (_M_impl->_M_names[0] && other._M_impl->_M_names[0]);
}

// A locale that was once global is never freed, so that reading the global one needs no lock.
locale locale::global(const locale &next) {
    return locale(share(__atomic_exchange_n(&global_locale, share(next._M_impl), __ATOMIC_ACQ_REL)));
}

const locale &locale::classic() {
    static const void *const representation = &classic_locale;
    return reinterpret_cast<const locale &>(representation);
}

const locale::category locale::none, locale::ctype, locale::numeric, locale::collate, locale::time,
    locale::monetary, locale::messages, locale::all;

} // namespace std
