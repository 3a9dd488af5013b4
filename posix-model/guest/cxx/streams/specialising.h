// Comes first in the unit that specialises output templates. The headers declare that these are
// instantiated elsewhere, and a specialisation may not follow such a declaration.
#pragma once

#include <bits/c++config.h>

#pragma push_macro("_GLIBCXX_EXTERN_TEMPLATE")
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0
#include <bits/ostream_insert.h>
#pragma pop_macro("_GLIBCXX_EXTERN_TEMPLATE")

template <> std::ostream &std::__ostream_insert(ostream &, const char *, streamsize);

#include <string>

#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0
