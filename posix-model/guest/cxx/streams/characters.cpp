// The classes and cases of characters, and the punctuation of numbers, in the classic locale.

#include <ctype.h>
#include <string.h>

#include "streams.h"

namespace {

struct CharacterTables {
    using Base = std::ctype_base;
    Base::mask classes[256] = {};
    char identity[256] = {};

    constexpr CharacterTables() {
        for (int character = 0; character < 256; character++)
            identity[character] = character;
        mark(0, 31, Base::cntrl);
        mark(127, 127, Base::cntrl);
        mark('\t', '\r', Base::space);
        mark('\t', '\t', Base::blank);
        mark(' ', ' ', Base::space | Base::blank | Base::print);
        mark('!', '~', Base::print | _ISgraph);
        mark('0', '9', Base::digit | Base::xdigit | _ISalnum);
        mark('A', 'Z', Base::upper | Base::alpha | _ISalnum);
        mark('a', 'z', Base::lower | Base::alpha | _ISalnum);
        mark('A', 'F', Base::xdigit);
        mark('a', 'f', Base::xdigit);
        for (int character = '!'; character <= '~'; character++)
            if (!(classes[character] & _ISalnum))
                classes[character] |= Base::punct;
    }

    constexpr void mark(int first, int last, int bits) {
        for (int character = first; character <= last; character++)
            classes[character] |= bits;
    }
};

constexpr CharacterTables TABLES;
constexpr char OUTPUT_ATOMS[] = "-+xX0123456789abcdef0123456789ABCDEF";
constexpr char INPUT_ATOMS[] = "-+xX0123456789abcdefABCDEF";

// The flag that says whether a conversion is the identity (1) or not (2).
char compare_with_identity(const char *table) {
    return memcmp(table, TABLES.identity, sizeof TABLES.identity) == 0 ? 1 : 2;
}

} // namespace

namespace std {

locale::id ctype<char>::id;
const size_t ctype<char>::table_size;
const ctype_base::mask ctype_base::space, ctype_base::print, ctype_base::cntrl, ctype_base::upper,
    ctype_base::lower, ctype_base::alpha, ctype_base::digit, ctype_base::punct, ctype_base::xdigit,
    ctype_base::alnum, ctype_base::graph, ctype_base::blank;

const ctype_base::mask *ctype<char>::classic_table() noexcept { return TABLES.classes; }

ctype<char>::ctype(const mask *table, bool owns_table, size_t references)
    : facet(references), _M_del(table && owns_table), _M_table(table ? table : classic_table()),
      _M_widen_ok(0), _M_narrow(), _M_narrow_ok(0) {}

ctype<char>::~ctype() {
    if (_M_del)
        delete[] _M_table;
}

char ctype<char>::do_toupper(char character) const { return ::toupper(character & 0xff); }
char ctype<char>::do_tolower(char character) const { return ::tolower(character & 0xff); }

const char *ctype<char>::do_toupper(char *at, const char *end) const {
    for (; at < end; at++)
        *at = ctype::do_toupper(*at);
    return end;
}

const char *ctype<char>::do_tolower(char *at, const char *end) const {
    for (; at < end; at++)
        *at = ctype::do_tolower(*at);
    return end;
}

void ctype<char>::_M_widen_init() const {
    do_widen(begin(TABLES.identity), end(TABLES.identity), _M_widen);
    _M_widen_ok = compare_with_identity(_M_widen);
}

void ctype<char>::_M_narrow_init() const {
    do_narrow(begin(TABLES.identity), end(TABLES.identity), 0, _M_narrow);
    _M_narrow_ok = compare_with_identity(_M_narrow);
}

ctype_byname<char>::ctype_byname(const char *name, size_t references)
    : ctype(nullptr, false, references) {
    _S_create_c_locale(_M_c_locale_ctype, name);
}

ctype_byname<char>::ctype_byname(const string &name, size_t references)
    : ctype_byname(name.c_str(), references) {}

ctype_byname<char>::~ctype_byname() {}

const char *__num_base::_S_atoms_out = OUTPUT_ATOMS, *__num_base::_S_atoms_in = INPUT_ATOMS;

template <> void numpunct<char>::_M_initialize_numpunct(__c_locale) {
    if (!_M_data)
        _M_data = new __cache_type;
    _M_data->_M_grouping = "";
    _M_data->_M_decimal_point = '.';
    _M_data->_M_thousands_sep = ',';
    _M_data->_M_truename_size = __builtin_strlen(_M_data->_M_truename = "true");
    _M_data->_M_falsename_size = __builtin_strlen(_M_data->_M_falsename = "false");
    memcpy(_M_data->_M_atoms_out, OUTPUT_ATOMS, sizeof _M_data->_M_atoms_out);
    memcpy(_M_data->_M_atoms_in, INPUT_ATOMS, sizeof _M_data->_M_atoms_in);
}

template <> numpunct<char>::~numpunct() { delete _M_data; }

template class numpunct<char>;
template class numpunct_byname<char>;
INSTANTIATE_ACCESSORS(ctype<char>)
INSTANTIATE_ACCESSORS(numpunct<char>)

} // namespace std

namespace forebode {

[[gnu::constructor(FACET_STAGE)]] static void add_character_facets() {
    auto &ctype = add_classic<std::ctype<char>>(std::locale::ctype, nullptr, false);
    memcpy(ctype._M_widen, TABLES.identity, sizeof ctype._M_widen);
    memcpy(ctype._M_narrow, TABLES.identity, sizeof ctype._M_narrow);
    ctype._M_widen_ok = ctype._M_narrow_ok = 1;

    static Immortal<std::__numpunct_cache<char>> cache;
    add_classic<std::numpunct<char>>(std::locale::numeric, &cache.create(size_t(1)));
    (*classic_locale)._M_caches[place_of<std::numpunct<char>>()] = &*cache;
}

} // namespace forebode
