// String streams, all of which are in the headers. C++20 changed some of their signatures, so this
// file is compiled for both standards.

#include <sstream>

template class std::basic_stringbuf<char>;
template class std::basic_istringstream<char>;
template class std::basic_ostringstream<char>;
template class std::basic_stringstream<char>;
