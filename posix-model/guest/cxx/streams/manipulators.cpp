// The manipulators of <iomanip>.

#include <iomanip>
#include <istream>

namespace std {

#define INSTANTIATE_MANIPULATOR(Manipulator)                                                       \
    template ostream &operator<<(ostream &, Manipulator);                                          \
    template istream &operator>>(istream &, Manipulator);

INSTANTIATE_MANIPULATOR(_Setfill<char>)
INSTANTIATE_MANIPULATOR(_Setiosflags)
INSTANTIATE_MANIPULATOR(_Resetiosflags)
INSTANTIATE_MANIPULATOR(_Setbase)
INSTANTIATE_MANIPULATOR(_Setprecision)
INSTANTIATE_MANIPULATOR(_Setw)

} // namespace std
