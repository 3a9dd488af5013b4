// Keeps account of the program's locks, as ThreadSanitizer would, since their calls are not really made.

struct lock {
    word address;
    unsigned holds;
    // Null if only readers hold it.
    const struct thread *owner;
    bool is_destroyed;
};

static void *locks;

static int compare_locks(const void *a, const void *b) {
    word ours = ((const struct lock *)a)->address, theirs = ((const struct lock *)b)->address;
    return (ours > theirs) - (ours < theirs);
}

static struct lock *lock_at(word address) {
    struct lock wanted = {.address = address}, **found = tfind(&wanted, &locks, compare_locks);
    if (found)
        return *found;
    struct lock *new = malloc(sizeof *new);
    if (!new || !tsearch(memcpy(new, &wanted, sizeof wanted), &locks, compare_locks))
        leave("there is no memory for a lock");
    return new;
}

// What follows `pthread_mutex_` or its like. Null for any other call.
static const char *lock_operation(const struct call *call) {
    static const char *const kinds[] = {"pthread_mutex_", "pthread_rwlock_", "pthread_spin_", "pthread_cond_"};
    for (size_t index = 0; CHECKS_LOCKS && index < sizeof kinds / sizeof *kinds; index++)
        if (strncmp(call->name, kinds[index], strlen(kinds[index])) == 0)
            return call->name + strlen(kinds[index]);
    return NULL;
}

static bool release(struct lock *lock) {
    bool is_own = lock->holds > 0 && (!lock->owner || lock->owner == self);
    lock->holds -= lock->holds > 0;
    return is_own;
}

// Returns whether the call misuses a lock.
static bool enter_lock_call(const struct call *call) {
    const char *operation = lock_operation(call);
    if (!operation)
        return false;
    struct lock *lock = lock_at(call->arguments[0]), before = *lock;
    bool destroys = strcmp(operation, "destroy") == 0;
    if (destroys || strcmp(operation, "init") == 0) {
        *lock = (struct lock){.address = lock->address, .is_destroyed = destroys};
        return before.holds > 0 || (destroys && before.is_destroyed);
    }
    if (strcmp(operation, "unlock") == 0)
        return !release(lock);
    return (strstr(operation, "wait") && !release(lock_at(call->arguments[1]))) || lock->is_destroyed;
}

static void leave_lock_call(const struct call *call) {
    const char *operation = lock_operation(call);
    bool has_waited = operation && strstr(operation, "wait");
    if (has_waited || (operation && call->result[0] == 0 && strstr(operation, "lock") && *operation != 'u')) {
        struct lock *lock = lock_at(call->arguments[has_waited]);
        lock->holds++;
        lock->owner = strstr(operation, "rdlock") ? NULL : self;
    }
}

// Another thread may have destroyed the lock while this one waited for it.
static void check_lock_call(const struct call *call) {
    const char *operation = lock_operation(call);
    if (call->misuses_lock || (operation && strcmp(operation, "destroy") != 0 && lock_at(call->arguments[0])->is_destroyed))
        fail();
}
