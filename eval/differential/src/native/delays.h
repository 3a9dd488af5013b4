// How the threads of one run are delayed.

enum { MAX_THREADS = 4 };

enum style {
    ONE_DELAY,     // One thread goes first, and at one of its points it lets all others pass
    RANDOM_DELAYS, // The threads take turns of random lengths
    LOCKSTEP,      // They wait for each other, and then go on at the same moment
};

struct plan {
    enum style style;
    unsigned number; // The point of the one delay, or a seed
    int thread;      // The thread that has the one delay
    int was_reached; // Whether it got to that point
};

void start_delays(struct plan *);
