// Walking a tree of files, and other ways to read a directory.

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stddef.h>
#include <sys/stat.h>

// The directories that a walk has entered, so that links lead into none twice.
typedef struct Entered {
    ino_t inode;
    struct Entered *next;
} Entered;

typedef struct {
    // The first is `ftw`'s, if that was called.
    __ftw_func_t visit_plainly;
    __nftw_func_t visit;
    int flags;
    // A descriptor of where the walk began, if it changes directory.
    int origin;
    Entered *entered;
    char path[PATH_MAX];
} Walk;

static bool enters_first(Walk *walk, ino_t inode) {
    for (Entered *each = walk->entered; each; each = each->next)
        if (each->inode == inode) return false;
    Entered *newest = malloc(sizeof *newest);
    *newest = (Entered){inode, walk->entered};
    walk->entered = newest;
    return true;
}

// Goes to the directory that the first `length` bytes of the path name.
static int change_directory(Walk *walk, size_t length) {
    char *folder = strndup(walk->path, length);
    int result = fchdir(walk->origin) ?: length ? chdir(folder) : 0;
    free(folder);
    return result;
}

static int report(Walk *walk, const struct stat *status, int type, struct FTW place) {
    if (walk->visit_plainly)
        return walk->visit_plainly(walk->path, status, type == FTW_SLN ? FTW_NS : type);
    size_t folder = type == FTW_DP ? strlen(walk->path) : place.base;
    if (walk->flags & FTW_CHDIR && change_directory(walk, folder) < 0) return -1;
    return walk->visit(walk->path, status, type, &place);
}

// Takes a request to skip something as done.
static int without(const Walk *walk, int request, int result) {
    return walk->flags & FTW_ACTIONRETVAL && result == request ? 0 : result;
}

static int visit(Walk *walk, struct FTW place);

static int visit_entries(Walk *walk, DIR *directory, int level) {
    size_t length = strlen(walk->path), base = length + (walk->path[length - 1] != '/');
    int result = 0;
    for (struct dirent *entry; result == 0 && (entry = readdir(directory));
         walk->path[length] = 0) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        if (base + strlen(entry->d_name) >= PATH_MAX) return fail_with(ENAMETOOLONG);
        walk->path[base - 1] = '/';
        strcpy(walk->path + base, entry->d_name);
        result = without(walk, FTW_SKIP_SUBTREE, visit(walk, (struct FTW){base, level}));
    }
    return without(walk, FTW_SKIP_SIBLINGS, result);
}

static int visit(Walk *walk, struct FTW place) {
    struct stat status;
    if (fstatat(walk->origin, walk->path, &status,
                walk->flags & FTW_PHYS ? AT_SYMLINK_NOFOLLOW : 0) < 0) {
        if (errno != ENOENT) return -1;
        bool dangles = fstatat(walk->origin, walk->path, &status, AT_SYMLINK_NOFOLLOW) == 0;
        return dangles       ? report(walk, &status, FTW_SLN, place)
               : place.level ? report(walk, &status, FTW_NS, place)
                             : -1;
    }
    if (!S_ISDIR(status.st_mode))
        return report(walk, &status, S_ISLNK(status.st_mode) ? FTW_SL : FTW_F, place);
    if (!(walk->flags & FTW_PHYS) && !enters_first(walk, status.st_ino)) return 0;
    int descriptor = openat(walk->origin, walk->path, O_RDONLY | O_DIRECTORY);
    if (descriptor < 0) return errno == EACCES ? report(walk, &status, FTW_DNR, place) : -1;
    DIR *directory = fdopendir(descriptor);
    int result = walk->flags & FTW_DEPTH ? 0 : report(walk, &status, FTW_D, place);
    result = result ?: visit_entries(walk, directory, place.level + 1);
    closedir(directory);
    return result ?: walk->flags & FTW_DEPTH ? report(walk, &status, FTW_DP, place) : 0;
}

static int walk_from(const char *start, Walk *walk) {
    size_t length = strlen(start);
    if (length >= PATH_MAX) return fail_with(ENAMETOOLONG);
    while (length > 1 && start[length - 1] == '/') length--;
    memcpy(walk->path, start, length);
    walk->origin = walk->flags & FTW_CHDIR ? open(".", O_RDONLY | O_DIRECTORY) : AT_FDCWD;
    if (walk->origin == -1) return -1;
    int result = visit(walk, (struct FTW){basename(walk->path) - walk->path, 0});
    if (walk->origin != AT_FDCWD) fchdir(walk->origin), close(walk->origin);
    for (Entered *each = walk->entered, *next; each; each = next) next = each->next, free(each);
    return without(walk, FTW_SKIP_SUBTREE, without(walk, FTW_SKIP_SIBLINGS, result));
}

// There is one file system, so `FTW_MOUNT` leaves nothing out.
int nftw(const char *start, __nftw_func_t visit, int descriptors, int flags) {
    if (flags & ~(FTW_PHYS | FTW_MOUNT | FTW_CHDIR | FTW_DEPTH | FTW_ACTIONRETVAL))
        return fail_with(EINVAL);
    return walk_from(start, &(Walk){.visit = visit, .flags = flags});
}

int ftw(const char *start, __ftw_func_t visit, int descriptors) {
    return walk_from(start, &(Walk){.visit_plainly = visit});
}

int readdir_r(DIR *directory, struct dirent *entry, struct dirent **result) {
    struct dirent *next = readdir(directory);
    *result = next ? memcpy(entry, next, offsetof(struct dirent, d_name) + strlen(next->d_name) + 1)
                   : NULL;
    return 0;
}

int versionsort(const struct dirent **one, const struct dirent **other) {
    return strverscmp((*one)->d_name, (*other)->d_name);
}

SAME_AS(ftw64, ftw)
SAME_AS(nftw64, nftw)
SAME_AS(readdir64_r, readdir_r)
SAME_AS(versionsort64, versionsort)
