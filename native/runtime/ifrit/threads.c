// Keeps monitors off while there is only one thread, and between the periods that are sampled.

// The paper's is a second, which would miss most of a short run.
static const double SAMPLING_PERIOD = 0.1;

static pthread_mutex_t census_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned living = 1;
static bool is_sampled = true, has_sampler;

static void *next_definition(const char *name) { return dlsym(RTLD_NEXT, name); }

static int create_for_real(pthread_t *handle, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
    __typeof__(pthread_create) *create = next_definition("pthread_create");
    return create(handle, attributes, function, argument);
}

// With the lock held.
static void update_watching(void) { __ifrit_is_watching = living > 1 && is_sampled; }

// Returns whether the sampler is to go on. It must not outlive the program's threads.
static bool sample_after(double seconds, bool is_on) {
    nanosleep(&(struct timespec){.tv_nsec = seconds * 1e9}, NULL);
    pthread_mutex_lock(&census_lock);
    is_sampled = is_on;
    update_watching();
    bool goes_on = has_sampler = !is_on || living > 1;
    pthread_mutex_unlock(&census_lock);
    return goes_on;
}

static void *sample(void *) {
    double window = SAMPLING_PERIOD * options.sample / 100;
    while (sample_after(window, false) && sample_after(SAMPLING_PERIOD - window, true))
        continue;
    return NULL;
}

static bool start_sampler(void) {
    pthread_t handle;
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int error = create_for_real(&handle, &attributes, sample, NULL);
    pthread_attr_destroy(&attributes);
    return error == 0;
}

static void count_threads(int change) {
    pthread_mutex_lock(&census_lock);
    living += change;
    update_watching();
    if (options.sample < 100 && living > 1 && !has_sampler)
        has_sampler = start_sampler();
    pthread_mutex_unlock(&census_lock);
}

struct birth {
    union {
        void *(*function)(void *);
        thrd_start_t c11_function;
    };
    bool is_c11;
    void *argument;
    unsigned number;
};

static void end_thread(void *) {
    if (__ifrit_is_active)
        __ifrit_stop();
    count_threads(-1);
}

static void *live(void *message) {
    struct birth birth = *(struct birth *)message;
    take_number(birth.number);
    free(message);
    void *result;
    pthread_cleanup_push(end_thread, NULL);
    result = birth.is_c11 ? (void *)(intptr_t)birth.c11_function(birth.argument) : birth.function(birth.argument);
    pthread_cleanup_pop(true);
    return result;
}

static int create(pthread_t *handle, const pthread_attr_t *attributes, struct birth birth) {
    struct birth *message = malloc(sizeof birth);
    if (!message)
        return EAGAIN;
    birth.number = ++threads_numbered;
    *message = birth;
    count_threads(+1);
    int error = create_for_real(handle, attributes, live, message);
    if (error) {
        count_threads(-1);
        free(message);
    }
    return error;
}

// Libraries call these too.
int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
    return create(handle, attributes, (struct birth){.function = function, .argument = argument});
}

int thrd_create(thrd_t *handle, thrd_start_t function, void *argument) {
    struct birth birth = {.c11_function = function, .is_c11 = true, .argument = argument};
    int error = create(handle, NULL, birth);
    return error == 0 ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}

// In the child of a `fork`, the other threads are gone.
static void forget_others(void) {
    for (unsigned thread = 1; thread <= threads_numbered && thread < MAX_THREADS; thread++)
        for (enum kind kind = 0; kind < KINDS; kind++)
            renew(thread, kind);
    census_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    living = 1;
    is_sampled = true;
    has_sampler = false;
    update_watching();
}

static void initialise(int, char **, char **environment) {
    read_options(environment);
    take_number(1);
    pthread_atfork(NULL, NULL, forget_others);
}

__attribute__((section(".preinit_array"), used)) static __typeof__(initialise) *const first = initialise;
