// With -DRACE, a kernel has one race: its threads note their progress in a variable that nobody reads.
#ifdef RACE
static volatile long last_progress;
static void note_progress(long value) {
    last_progress = value;
}
#else
#define note_progress(value) (void)0
#endif

// With -DSCALE=N, it runs N times as long.
#ifndef SCALE
#define SCALE 1
#endif
