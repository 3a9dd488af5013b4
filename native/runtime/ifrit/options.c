// IFRIT_OPTIONS, which has the form of the sanitizers' variables: `cap=0:sample=1`.

static struct {
    // How often one place may start monitors between two releases. Zero is no limit.
    unsigned cap;
    // The percentage of the time in which monitors start.
    double sample;
    char log_path[PATH_MAX];
} options = {.cap = 10, .sample = 100};

__attribute__((noreturn)) static void refuse(const char *option, int length, const char *why) {
    dprintf(STDERR_FILENO, "IFRit: `%.*s` in IFRIT_OPTIONS: %s\n", length, option, why);
    _exit(2);
}

static int open_log(void) { return open(options.log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666); }

// The program may change its folder, or close descriptors that it does not know.
static bool set_log_path(const char *path, int length) {
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return false;
    int size = snprintf(options.log_path, PATH_MAX, "%s/%.*s", folder, length, path);
    return size < PATH_MAX && close(open_log()) == 0;
}

static void read_option(const char *option, int length) {
    const char *value = option + strcspn(option, "=") + 1, *end = option + length;
    char *parsed;
    if (value >= end) {
        refuse(option, length, "it is not of the form NAME=VALUE");
    } else if (strncmp(option, "cap=", 4) == 0) {
        unsigned long cap = strtoul(value, &parsed, 10);
        if (parsed != end || cap >= SPENT)
            refuse(option, length, "the cap is from 1 to 254, or 0 for none");
        options.cap = cap;
    } else if (strncmp(option, "sample=", 7) == 0) {
        options.sample = strtod(value, &parsed);
        if (parsed != end || !(options.sample > 0 && options.sample <= 100))
            refuse(option, length, "it must be a percentage above 0");
    } else if (strncmp(option, "log_path=", 9) == 0) {
        if (!set_log_path(value, end - value))
            refuse(option, length, "the file cannot be written");
    } else {
        refuse(option, length, "the options are cap, sample and log_path");
    }
}

// Before the program's constructors, and those of its libraries, which may start threads.
static void read_options(char **environment) {
    static const char name[] = "IFRIT_OPTIONS=", separators[] = ": ";
    for (; *environment; environment++) {
        if (strncmp(*environment, name, strlen(name)) != 0)
            continue;
        for (const char *rest = *environment + strlen(name); *(rest += strspn(rest, separators));) {
            size_t length = strcspn(rest, separators);
            read_option(rest, length);
            rest += length;
        }
    }
}
