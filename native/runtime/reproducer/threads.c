// Real threads, of which one has the turn.
//
// A thread that has ended keeps waiting, so that nothing reuses the memory of its dead locals.

// Instrumented frames are larger than the program's own.
enum { STACK_SIZE = 64 << 20 };

static struct thread **threads;

static struct thread *add_thread(unsigned id) {
    struct thread *thread = calloc(1, sizeof *thread);
    threads = realloc(threads, (id + 1) * sizeof *threads);
    if (!thread || !threads)
        leave("there is no memory for thread %u", id);
    thread->id = id;
    sem_init(&thread->turn, 0, 0);
    return threads[id] = thread;
}

static void wait_for_turn(void) {
    while (sem_wait(&self->turn) != 0)
        continue;
    if (self->is_dismissed)
        pthread_exit(NULL);
}

// Really ends a thread that has ended, so that its dead frames keep no block reachable.
static void dismiss(unsigned id) {
    threads[id]->is_dismissed = true;
    sem_post(&threads[id]->turn);
    pthread_join(threads[id]->handle, NULL);
}

static void switch_to(unsigned id) {
    word own_steps = steps, own_frames = frames;
    sem_post(&threads[id]->turn);
    wait_for_turn();
    steps = own_steps;
    frames = own_frames;
}

// The outermost call of a thread, which the plan never lets return.
NO_RETURN static void live(void) {
    _setjmp(self->bottom);
    struct call call = {.name = "the thread's function"};
    follow(&call);
    leave("the plan is damaged");
}

static void *start_thread(void *thread) {
    self = thread;
    wait_for_turn();
    live();
}

static void spawn(unsigned id) {
    struct thread *thread = add_thread(id);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = pthread_create(&thread->handle, &attributes, start_thread, thread);
    if (error)
        leave("thread %u cannot be started: %s", id, strerror(error));
    pthread_attr_destroy(&attributes);
}

NO_RETURN static void start_main_thread(void) {
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < STACK_SIZE) {
        stack.rlim_cur = stack.rlim_max < STACK_SIZE ? stack.rlim_max : STACK_SIZE;
        setrlimit(RLIMIT_STACK, &stack);
    }
    self = add_thread(0);
    live();
}
