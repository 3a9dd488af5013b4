// The table of active monitors (sections 4.1 to 4.4).
//
// In the paper a release takes each of its thread's monitors out of the table. Here a monitor holds
// its thread's *ticket*, and is active as long as that is current, so a release is one store. The
// monitors that go on through it, or that it downgrades, are started again.

// Monitors on a thread's own stack have a ticket of their own, which the end of a frame renews.
enum kind { SHARED, ON_OWN_STACK, KINDS };

// A ticket is the thread's number, the kind, and a count.
enum { COUNT_BITS = 42 };
static struct {
    _Alignas(64) _Atomic uint64_t of[KINDS];
} tickets[MAX_THREADS];

struct monitor {
    uintptr_t address;
    const struct site *site;
    uint64_t ticket;
};

// Each has its own lock. A full one forgets a monitor.
enum { SHARD_BITS = 15, WAYS = 5, LOCK_ATTEMPTS = 100 };
static struct shard {
    _Alignas(128) _Atomic bool is_locked;
    uint8_t next_victim;
    struct monitor monitors[WAYS];
} shards[1 << SHARD_BITS];

// A thread's newest monitors, which it can find without a lock.
enum { OWN_MONITORS = 128 };
static THREAD_LOCAL struct monitor own_monitors[OWN_MONITORS];
static THREAD_LOCAL uintptr_t lowest_on_stack = UINTPTR_MAX;

// How often each place has started monitors since the last release, and which counters those are.
enum { MAX_LISTED = 64 };
THREAD_LOCAL uint8_t __ifrit_calls[COUNTERS];
static THREAD_LOCAL uint16_t listed_counters[MAX_LISTED];
static THREAD_LOCAL unsigned counters_in_use;

// Whether the thread may have monitors.
THREAD_LOCAL bool __ifrit_is_active;
// A signal handler must not start monitors in the middle of this.
static THREAD_LOCAL volatile bool is_starting;

static unsigned thread_of(uint64_t ticket) { return ticket >> (COUNT_BITS + 1); }

static _Atomic uint64_t *cell_of(uint64_t ticket) {
    return &tickets[thread_of(ticket)].of[ticket >> COUNT_BITS & 1];
}

// If the other thread's release happens before this, then so does the renewal of its ticket.
static bool is_current(uint64_t ticket) {
    return ticket != 0 && atomic_load_explicit(cell_of(ticket), memory_order_relaxed) == ticket;
}

static void renew(unsigned thread, enum kind kind) {
    _Atomic uint64_t *cell = &tickets[thread].of[kind];
    uint64_t first = ((uint64_t)thread << 1 | kind) << COUNT_BITS;
    uint64_t count = atomic_load_explicit(cell, memory_order_relaxed) + 1;
    atomic_store_explicit(cell, first | (count & ((1ul << COUNT_BITS) - 1)), memory_order_relaxed);
}

static void take_number(unsigned number) {
    own_number = number;
    for (enum kind kind = 0; kind < KINDS && number < MAX_THREADS; kind++)
        renew(number, kind);
}

// It does not wait for a holder that has lost the processor.
static bool try_lock(struct shard *shard) {
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (!atomic_exchange_explicit(&shard->is_locked, true, memory_order_acquire))
            return true;
        __builtin_ia32_pause();
    }
    return false;
}

static void publish(struct monitor new, uint64_t hash) {
    struct shard *shard = &shards[hash >> (64 - SHARD_BITS)];
    if (!try_lock(shard))
        return;
    struct monitor *place = NULL, rivals[WAYS];
    int rival_count = 0;
    for (struct monitor *old = shard->monitors; old < shard->monitors + WAYS; old++) {
        bool is_same = old->address == new.address;
        if (is_same && thread_of(old->ticket) == own_number)
            place = old;
        else if (is_same && (new.site->is_write || old->site->is_write) && is_current(old->ticket))
            rivals[rival_count++] = *old;
    }
    for (int way = 0; way < WAYS && !place; way++)
        place = is_current(shard->monitors[way].ticket) ? NULL : &shard->monitors[way];
    *(place ? place : &shard->monitors[shard->next_victim++ % WAYS]) = new;
    atomic_store_explicit(&shard->is_locked, false, memory_order_release);

    for (struct monitor *rival = rivals; rival < rivals + rival_count; rival++)
        if (note_pair(new.site, rival->site))
            report(new.address, (struct party){new.site, own_number},
                   (struct party){rival->site, thread_of(rival->ticket)});
}

// glibc puts a thread's variables at the top of its stack, and those of the main thread below its.
static enum kind kind_of(uintptr_t address) {
    uintptr_t bottom = (uintptr_t)__builtin_frame_address(0), variables = (uintptr_t)&own_number;
    return address > bottom && (address < variables || variables < bottom) ? ON_OWN_STACK : SHARED;
}

static void start_monitor(uintptr_t address, const struct site *site) {
    enum kind kind = kind_of(address);
    uint64_t ticket = atomic_load_explicit(&tickets[own_number].of[kind], memory_order_relaxed);
    uint64_t hash = address * 0x9e3779b97f4a7c15;
    struct monitor *own = &own_monitors[(hash >> 32) % OWN_MONITORS];
    if (!address || (own->address == address && own->ticket == ticket && own->site->is_write >= site->is_write))
        return;
    if (kind == ON_OWN_STACK && address < lowest_on_stack)
        lowest_on_stack = address;
    *own = (struct monitor){address, site, ticket};
    publish(*own, hash);
}

static void count_call(const struct group *group) {
    uint8_t *calls = &__ifrit_calls[group->counter];
    if (*calls == 0 && counters_in_use++ < MAX_LISTED)
        listed_counters[counters_in_use - 1] = group->counter;
    *calls = group->is_fixed || *calls + 1u >= options.cap ? SPENT : *calls + 1;
}

// The address of each monitor follows.
void __ifrit_start(const struct group *group, uint64_t counter, ...) {
    // A library may start threads in ways that we do not see.
    if (own_number == 0)
        take_number(++threads_numbered);
    if (is_starting || own_number >= MAX_THREADS)
        return;
    is_starting = __ifrit_is_active = true;
    if (options.cap > 0)
        count_call(group);
    va_list addresses;
    va_start(addresses, counter);
    for (uint32_t index = 0; index < group->count; index++)
        start_monitor(va_arg(addresses, uintptr_t), &group->sites[index]);
    va_end(addresses);
    // A handler that ran meanwhile may have cleared it.
    __ifrit_is_active = true;
    is_starting = false;
}

static void stop_on_stack(void) {
    renew(own_number, ON_OWN_STACK);
    lowest_on_stack = UINTPTR_MAX;
}

// Before a release.
void __ifrit_stop(void) {
    renew(own_number, SHARED);
    stop_on_stack();
    if (counters_in_use > MAX_LISTED)
        memset(__ifrit_calls, 0, COUNTERS);
    else
        for (unsigned index = 0; index < counters_in_use; index++)
            __ifrit_calls[listed_counters[index]] = 0;
    counters_in_use = 0;
    __ifrit_is_active = false;
}

// Before a call or a return. Code that is not instrumented may release.
void __ifrit_transfer(const char *target) {
    extern const char __start_ifrit_text[], __stop_ifrit_text[];
    if (target < __start_ifrit_text || target >= __stop_ifrit_text)
        __ifrit_stop();
}

// Before locals below this address end. Others may then take their place.
void __ifrit_expire(uintptr_t limit) {
    if (lowest_on_stack < limit)
        stop_on_stack();
}
