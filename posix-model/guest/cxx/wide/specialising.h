// Comes first in the unit of wide streams, as `streams/specialising.h` does in that of output.
#pragma once

#include <bits/c++config.h>

#pragma push_macro("_GLIBCXX_EXTERN_TEMPLATE")
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0
#include <bits/ostream_insert.h>
#pragma pop_macro("_GLIBCXX_EXTERN_TEMPLATE")

template <> std::wostream &std::__ostream_insert(wostream &, const wchar_t *, streamsize);

#include <ios>

#pragma push_macro("_GLIBCXX_EXTERN_TEMPLATE")
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0
#include <ostream>
#pragma pop_macro("_GLIBCXX_EXTERN_TEMPLATE")
