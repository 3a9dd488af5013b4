// The members whose signatures C++11 changed, for programs that are built as C++98.

#include <ios>
#include <string>

template class std::basic_string<char>;
template std::basic_ios<char>::operator void *() const;
