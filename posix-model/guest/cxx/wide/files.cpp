// Wide file streams, all of which are in the headers.

#include <fstream>

template class std::basic_filebuf<wchar_t>;
template class std::basic_ifstream<wchar_t>;
template class std::basic_ofstream<wchar_t>;
template class std::basic_fstream<wchar_t>;
