// The internal control variables, their environment variables, and the calls that ask about a team.

static const unsigned MONOTONIC = 1u << 31;

// Moves past `word`, in any case and with any spaces around it, if the text starts with that.
static bool skip(const char **text, const char *word) {
    const char *start = *text + strspn(*text, " \t");
    if (strncasecmp(start, word, strlen(word)) != 0)
        return false;
    start += strlen(word);
    *text = start + strspn(start, " \t");
    return true;
}

// Negative if there is none.
static int read_number(const char **text) {
    char *end;
    long number = strtol(*text, &end, 10);
    bool is_valid = end != *text && number >= 0 && number <= INT_MAX;
    *text = end + strspn(end, " \t");
    return is_valid ? number : -1;
}

static void require_valid(bool is_valid, const char *variable) {
    if (!is_valid) {
        char what[64] = "this value of ";
        unsupported(strcat(what, variable));
    }
}

static int number_in(const char *variable, int least, int otherwise) {
    const char *text = getenv(variable);
    if (!text)
        return otherwise;
    int number = read_number(&text);
    require_valid(number >= least && !*text, variable);
    return number;
}

static bool truth_in(const char *variable, bool otherwise) {
    const char *text = getenv(variable);
    if (!text)
        return otherwise;
    bool is_true = skip(&text, "true") || skip(&text, "1");
    require_valid((is_true || skip(&text, "false") || skip(&text, "0")) && !*text, variable);
    return is_true;
}

static void set_schedule(struct settings *settings, enum schedule schedule, int chunk) {
    settings->schedule = schedule;
    settings->chunk = chunk > 0 && schedule != AUTO ? chunk : schedule != STATIC;
}

static void read_schedule(struct settings *settings, const char *text) {
    static const char *const names[] = {[STATIC] = "static", "dynamic", "guided", "auto"};
    settings->is_monotonic = skip(&text, "monotonic");
    if (settings->is_monotonic || skip(&text, "nonmonotonic"))
        require_valid(skip(&text, ":"), "OMP_SCHEDULE");
    enum schedule schedule = STATIC;
    while (schedule <= AUTO && !skip(&text, names[schedule]))
        schedule++;
    int chunk = skip(&text, ",") ? read_number(&text) : 0;
    require_valid(schedule <= AUTO && chunk >= 0 && !*text, "OMP_SCHEDULE");
    set_schedule(settings, schedule, chunk);
}

static void read_team_sizes(struct settings *settings, const char *text) {
    int level = 0;
    do {
        settings->team_sizes[level] = read_number(&text);
        require_valid(settings->team_sizes[level] > 0, "OMP_NUM_THREADS");
    } while (++level < LISTED_LEVELS && skip(&text, ","));
    require_valid(!*text, "OMP_NUM_THREADS");
}

// In bytes, or zero for that of any thread.
static size_t worker_stack_size(void) {
    const char *text = getenv("OMP_STACKSIZE");
    if (!text)
        return 0;
    long size = read_number(&text);
    int shift = skip(&text, "G") ? 30 : skip(&text, "M") ? 20 : skip(&text, "B") ? 0 : 10;
    if (shift == 10)
        skip(&text, "K");
    require_valid(size > 0 && !*text, "OMP_STACKSIZE");
    return size << shift;
}

int omp_get_num_procs(void) { return sysconf(_SC_NPROCESSORS_ONLN); }

static struct settings initial_settings(void) {
    struct settings settings = {.team_sizes = {omp_get_num_procs()}, .schedule = STATIC};
    const char *sizes = getenv("OMP_NUM_THREADS"), *schedule = getenv("OMP_SCHEDULE");
    if (sizes)
        read_team_sizes(&settings, sizes);
    if (schedule)
        read_schedule(&settings, schedule);
    bool nests = truth_in("OMP_NESTED", settings.team_sizes[1] > 0);
    settings.max_active_levels = number_in("OMP_MAX_ACTIVE_LEVELS", 0, nests ? INT_MAX : 1);
    settings.thread_limit = number_in("OMP_THREAD_LIMIT", 1, INT_MAX);
    settings.is_dynamic = truth_in("OMP_DYNAMIC", false);
    return settings;
}

static struct settings settings_inside(struct settings settings) {
    int *sizes = settings.team_sizes;
    for (int level = 1; level < LISTED_LEVELS && sizes[level] > 0; level++)
        sizes[level - 1] = sizes[level];
    return settings;
}

static struct settings *settings(void) { return &current()->task->settings; }

int omp_get_max_threads(void) { return settings()->team_sizes[0]; }
void omp_set_num_threads(int size) { settings()->team_sizes[0] = size > 0 ? size : 1; }
int omp_get_thread_limit(void) { return settings()->thread_limit; }
int omp_get_dynamic(void) { return settings()->is_dynamic; }
void omp_set_dynamic(int is_dynamic) { settings()->is_dynamic = is_dynamic; }
int omp_get_supported_active_levels(void) { return INT_MAX; }
int omp_get_max_active_levels(void) { return settings()->max_active_levels; }
int omp_get_nested(void) { return settings()->max_active_levels > 1; }
void omp_set_nested(int nests) { settings()->max_active_levels = nests ? INT_MAX : 1; }
int omp_get_max_task_priority(void) { return number_in("OMP_MAX_TASK_PRIORITY", 0, 0); }
int omp_get_cancellation(void) { return truth_in("OMP_CANCELLATION", false); }

void omp_set_max_active_levels(int levels) {
    if (levels >= 0)
        settings()->max_active_levels = levels;
}

void omp_get_schedule(unsigned *kind, int *chunk) {
    *kind = settings()->schedule | (settings()->is_monotonic ? MONOTONIC : 0);
    *chunk = settings()->chunk;
}

void omp_set_schedule(unsigned kind, int chunk) {
    enum schedule schedule = kind & ~MONOTONIC;
    if (schedule < STATIC || schedule > AUTO)
        unsupported("`omp_set_schedule` with a kind that is not standard");
    settings()->is_monotonic = kind & MONOTONIC;
    set_schedule(settings(), schedule, chunk);
}

int omp_get_thread_num(void) { return current()->number; }
int omp_get_num_threads(void) { return current()->team->size; }
int omp_get_level(void) { return current()->team->level; }
int omp_get_active_level(void) { return current()->team->active_level; }
int omp_in_parallel(void) { return current()->team->active_level > 0; }

// Null if there is no such level.
static struct member *ancestor_at(int level) {
    struct member *member = current();
    while (member && member->team->level != level)
        member = member->team->outer;
    return member;
}

int omp_get_ancestor_thread_num(int level) {
    struct member *ancestor = ancestor_at(level);
    return ancestor ? ancestor->number : -1;
}

int omp_get_team_size(int level) {
    struct member *ancestor = ancestor_at(level);
    return ancestor ? ancestor->team->size : -1;
}
