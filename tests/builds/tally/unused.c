// Nothing needs this member of the library, so its constructor must not run.
#include <stdio.h>

__attribute__((constructor)) static void announce(void) { puts("linked needlessly"); }

int tally_unused(void) { return 0; }
