// Comparing strings in the classic locale, and the errors of <regex>, which is its main user.

#include <stdexcept>
#include <string.h>

// All of <regex> would double the time that this unit takes to compile.
#include <bits/regex_constants.h>
#include <bits/regex_error.h>

#include "streams.h"

namespace std {

template <> int collate<char>::_M_compare(const char *one, const char *other) const noexcept {
    int order = strcmp(one, other);
    return (order > 0) - (order < 0);
}

template <>
size_t collate<char>::_M_transform(char *to, const char *from, size_t room) const noexcept {
    size_t length = strlen(from);
    if (length < room)
        strcpy(to, from);
    return length;
}

template class collate<char>;
template class collate_byname<char>;
INSTANTIATE_ACCESSORS(collate<char>)

regex_error::regex_error(regex_constants::error_type code)
    : runtime_error("the regular expression cannot be used"), _M_code(code) {}
regex_error::~regex_error() noexcept {}
void __throw_regex_error(regex_constants::error_type code) { throw regex_error(code); }

} // namespace std

[[gnu::constructor(forebode::FACET_STAGE)]] static void add_collation() {
    forebode::add_classic<std::collate<char>>(std::locale::collate);
}
