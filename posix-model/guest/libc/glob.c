// Finding the paths that match a shell pattern.

#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

typedef struct {
    int flags;
    int (*on_error)(const char *, int);
    glob_t *found;
} Search;

static char *joined(const char *start, const char *rest, size_t length) {
    char *whole = malloc(strlen(start) + length + 1);
    *(char *)mempcpy(stpcpy(whole, start), rest, length) = 0;
    return whole;
}

static void add(glob_t *found, char *path) {
    size_t used = found->gl_offs + found->gl_pathc++;
    found->gl_pathv = realloc(found->gl_pathv, (used + 2) * sizeof path);
    found->gl_pathv[used] = path;
    found->gl_pathv[used + 1] = NULL;
}

static void add_if_present(const Search *search, const char *path) {
    struct stat status;
    if (lstat(path, &status) < 0) return;
    bool is_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    bool has_slash = path[strlen(path) - 1] == '/';
    if (!is_directory && (has_slash || search->flags & GLOB_ONLYDIR)) return;
    add(search->found, joined(path, "/", is_directory && !has_slash && search->flags & GLOB_MARK));
}

static int expand(const Search *search, const char *path, const char *pattern);

static int expand_below(const Search *search, const char *folder, const char *name, size_t length,
                        const char *rest) {
    char *path = joined(folder, name, length);
    int error = expand(search, path, rest);
    free(path);
    return error;
}

static int expand_matches(const Search *search, const char *folder, const char *name,
                          const char *rest) {
    DIR *directory = opendir(*folder ? folder : ".");
    if (!directory) {
        if (errno == ENOTDIR) return 0;
        char *bare = strndup(folder, strlen(folder) - (strlen(folder) > 1));
        bool stops =
            (search->on_error && search->on_error(bare, errno)) || search->flags & GLOB_ERR;
        free(bare);
        return stops ? GLOB_ABORTED : 0;
    }
    bool hides_dots = !(search->flags & GLOB_PERIOD) || *rest;
    int flags = (hides_dots ? FNM_PERIOD : 0) | (search->flags & GLOB_NOESCAPE ? FNM_NOESCAPE : 0),
        error = 0;
    for (struct dirent *entry; !error && (entry = readdir(directory));)
        if (fnmatch(name, entry->d_name, flags) == 0)
            error = expand_below(search, folder, entry->d_name, strlen(entry->d_name), rest);
    closedir(directory);
    return error;
}

// `path` has matched all that came before `pattern`.
static int expand(const Search *search, const char *path, const char *pattern) {
    if (!*pattern) {
        if (*path) add_if_present(search, path);
        return 0;
    }
    size_t length = strspn(pattern, "/") ?: strcspn(pattern, "/");
    if (strcspn(pattern, "*?[\\") >= length)
        return expand_below(search, path, pattern, length, pattern + length);
    char *name = strndup(pattern, length);
    int error = expand_matches(search, path, name, pattern + length);
    free(name);
    return error;
}

static int compare_paths(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

// The comma or brace that ends the choice which starts at `at`, or null.
static const char *end_of_choice(const char *at) {
    for (int depth = 0; *at; at++) {
        if (depth == 0 && (*at == ',' || *at == '}')) return at;
        depth += (*at == '{') - (*at == '}');
        if (*at == '\\' && at[1]) at++;
    }
    return NULL;
}

// The matches of each choice between braces are sorted on their own.
static int expand_choices(const Search *search, const char *pattern) {
    const char *open = search->flags & GLOB_BRACE ? strchr(pattern, '{') : NULL, *close = open;
    while (close && *close != '}') close = end_of_choice(close + 1);
    if (!close) {
        glob_t *found = search->found;
        size_t before = found->gl_pathc;
        int error = expand(search, "", pattern);
        if (found->gl_pathc > before && !(search->flags & GLOB_NOSORT))
            qsort(found->gl_pathv + found->gl_offs + before, found->gl_pathc - before,
                  sizeof(char *), compare_paths);
        return error;
    }
    int error = 0;
    for (const char *start = open + 1, *end; !error && start <= close; start = end + 1) {
        char *chosen;
        end = end_of_choice(start);
        asprintf(&chosen, "%.*s%.*s%s", (int)(open - pattern), pattern, (int)(end - start), start,
                 close + 1);
        error = expand_choices(search, chosen);
        free(chosen);
    }
    return error;
}

int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found) {
    if (flags & ~__GLOB_FLAGS) return fail_with(EINVAL);
    if (flags & GLOB_ALTDIRFUNC) __forebode_unsupported("`glob` with `GLOB_ALTDIRFUNC`");
    if (flags & (GLOB_TILDE | GLOB_TILDE_CHECK) && *pattern == '~')
        __forebode_unsupported("expanding `~` with `glob`");
    if (!(flags & GLOB_DOOFFS)) found->gl_offs = 0;
    if (!(flags & GLOB_APPEND)) {
        found->gl_pathc = 0;
        found->gl_pathv = flags & GLOB_DOOFFS ? calloc(found->gl_offs + 1, sizeof(char *)) : NULL;
    }
    bool is_magic = strpbrk(pattern, "*?[");
    found->gl_flags = flags | (is_magic ? GLOB_MAGCHAR : 0);
    size_t before = found->gl_pathc;
    int error = expand_choices(&(Search){flags, on_error, found}, pattern);
    if (error || found->gl_pathc > before) return error;
    if (!(flags & GLOB_NOCHECK) && (is_magic || !(flags & GLOB_NOMAGIC))) return GLOB_NOMATCH;
    add(found, strdup(pattern));
    return 0;
}

void globfree(glob_t *found) {
    if (!found->gl_pathv) return;
    for (size_t index = 0; index < found->gl_pathc; index++)
        free(found->gl_pathv[found->gl_offs + index]);
    free(found->gl_pathv);
    found->gl_pathv = NULL;
}

SAME_AS(glob64, glob)
SAME_AS(globfree64, globfree)
