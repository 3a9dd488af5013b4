#include "tally.h"

static int total;

// main.c has a function of this name too.
static int step(int amount) { return 10 * amount; }

void tally_add(int amount) { total += step(amount); }

int tally_get(void) { return total; }
