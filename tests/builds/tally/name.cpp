#include "tally.h"

template <char... Letters> struct Name {
    static constexpr char text[] = {Letters..., 0};
};

const char *tally_name() { return Name<'t', 'a', 'l', 'l', 'y'>::text; }
