// Complex numbers on streams.

#include <complex>

namespace std {

#define INSTANTIATE_COMPLEX(Part)                                                                  \
    template istream &operator>>(istream &, complex<Part> &);                                      \
    template ostream &operator<<(ostream &, const complex<Part> &);

INSTANTIATE_COMPLEX(float)
INSTANTIATE_COMPLEX(double)
INSTANTIATE_COMPLEX(long double)

} // namespace std
