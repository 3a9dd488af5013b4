// The floating-point environment. Rounding is always to nearest, and no exception traps.

#include <fenv.h>

int fegetround(void) { return FE_TONEAREST; }

int fesetround(int mode) {
    if (mode & ~FE_TOWARDZERO) return 1;
    if (mode != FE_TONEAREST) __forebode_unsupported("rounding other than to nearest");
    return 0;
}
