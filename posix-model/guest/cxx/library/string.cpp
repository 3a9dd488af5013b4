// `std::string`, all of which is in the headers.

#include <string>

template class std::allocator<char>;
template class std::basic_string<char>;
