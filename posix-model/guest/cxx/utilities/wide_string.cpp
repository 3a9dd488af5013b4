// `std::wstring`, all of which is in the headers.

#include <string>

template class std::allocator<wchar_t>;
template class std::basic_string<wchar_t>;
