// Wide string streams. Like the narrow ones, they are compiled for C++17 and for C++20.

#include <sstream>

template class std::basic_stringbuf<wchar_t>;
template class std::basic_istringstream<wchar_t>;
template class std::basic_ostringstream<wchar_t>;
template class std::basic_stringstream<wchar_t>;
