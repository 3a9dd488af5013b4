// The file system as a whole. It is a `tmpfs` without extended attributes, and always has room.

#include <fcntl.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

enum { TMPFS = 0x01021994, PIPEFS = 0x50495045, SOCKFS = 0x534f434b, BLOCK = 4096 };

static int describe(const struct stat *file, struct statfs *system) {
    long type = S_ISFIFO(file->st_mode)                        ? PIPEFS
                : S_ISSOCK(file->st_mode) && file->st_dev != 1 ? SOCKFS
                                                               : TMPFS;
    long room = type == TMPFS ? sysconf(_SC_PHYS_PAGES) / 2 : 0;
    *system = (struct statfs){
        type, BLOCK, room, room, room, room, room, .f_namelen = NAME_MAX, .f_frsize = BLOCK};
    return 0;
}

int statfs(const char *path, struct statfs *system) {
    struct stat file;
    return stat(path, &file) ?: describe(&file, system);
}

int fstatfs(int descriptor, struct statfs *system) {
    struct stat file;
    return fstat(descriptor, &file) ?: describe(&file, system);
}

static int translate(const struct statfs *from, struct statvfs *to) {
    *to = (struct statvfs){from->f_bsize, from->f_frsize, from->f_blocks,
                           from->f_bfree, from->f_bavail, from->f_files,
                           from->f_ffree, from->f_ffree,  .f_namemax = from->f_namelen};
    return 0;
}

int statvfs(const char *path, struct statvfs *system) {
    struct statfs found;
    return statfs(path, &found) ?: translate(&found, system);
}

int fstatvfs(int descriptor, struct statvfs *system) {
    struct statfs found;
    return fstatfs(descriptor, &found) ?: translate(&found, system);
}

SAME_AS(statfs64, statfs)
SAME_AS(fstatfs64, fstatfs)
SAME_AS(statvfs64, statvfs)
SAME_AS(fstatvfs64, fstatvfs)

// Defines a call in its three forms. For a file that exists, each gives `answer`.
#define ON_ATTRIBUTES(Result, name, answer, ...)                                                   \
    Result name(const char *path, __VA_ARGS__) { return stat(path, &(struct stat){0}) ?: answer; } \
    Result l##name(const char *path, __VA_ARGS__) {                                                \
        return lstat(path, &(struct stat){0}) ?: answer;                                           \
    }                                                                                              \
    Result f##name(int descriptor, __VA_ARGS__) {                                                  \
        return fstat(descriptor, &(struct stat){0}) ?: answer;                                     \
    }

ON_ATTRIBUTES(ssize_t, getxattr, fail_with(ENOTSUP), const char *name, void *value, size_t room)
ON_ATTRIBUTES(int, setxattr, fail_with(ENOTSUP), const char *name, const void *value, size_t size,
              int flags)
ON_ATTRIBUTES(int, removexattr, fail_with(ENOTSUP), const char *name)
ON_ATTRIBUTES(ssize_t, listxattr, 0, char *names, size_t room)

// There is no disk to wait for.
void sync(void) {}
int syncfs(int descriptor) { return fcntl(descriptor, F_GETFD) < 0 ? -1 : 0; }

int sync_file_range(int descriptor, off64_t offset, off64_t size, unsigned flags) {
    if (offset < 0 || size < 0 || flags > 7) return fail_with(EINVAL);
    return lseek(descriptor, 0, SEEK_CUR) < 0 ? -1 : 0;
}

// The user has no privileges.
int mount(const char *source, const char *target, const char *type, unsigned long flags,
          const void *options) {
    return stat(target, &(struct stat){0}) ?: fail_with(EPERM);
}

int umount2(const char *target, int flags) {
    return stat(target, &(struct stat){0}) ?: fail_with(EPERM);
}
int umount(const char *target) { return umount2(target, 0); }

FILE *setmntent(const char *path, const char *mode) { return fopen(path, mode); }

int endmntent(FILE *table) {
    if (table) fclose(table);
    return 1;
}

// Takes a word, in which a blank or a backslash is spelled in octal.
static char *take_word(char **rest) {
    char *word = *rest + strspn(*rest, " \t\n"), *end = word + strcspn(word, " \t\n"), *to = word;
    *rest = end + (*end != 0);
    for (char *from = word; from < end; to++) {
        bool is_escape = *from == '\\' && end - from > 3 && strspn(from + 1, "01234567") >= 3;
        *to = is_escape ? (from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7) : *from;
        from += is_escape ? 4 : 1;
    }
    *to = 0;
    return word;
}

struct mntent *getmntent_r(FILE *table, struct mntent *entry, char *line, int room) {
    while (fgets(line, room, table)) {
        char *rest = line;
        entry->mnt_fsname = take_word(&rest);
        if (!*entry->mnt_fsname || *entry->mnt_fsname == '#') continue;
        entry->mnt_dir = take_word(&rest);
        entry->mnt_type = take_word(&rest);
        entry->mnt_opts = take_word(&rest);
        entry->mnt_freq = atoi(take_word(&rest));
        entry->mnt_passno = atoi(take_word(&rest));
        return entry;
    }
    return NULL;
}

struct mntent *getmntent(FILE *table) {
    static struct mntent entry;
    static char line[4096];
    return getmntent_r(table, &entry, line, sizeof line);
}

char *hasmntopt(const struct mntent *entry, const char *option) {
    size_t length = strlen(option);
    for (char *at = entry->mnt_opts; *at; at += strcspn(at, ","), at += *at == ',')
        if (strncmp(at, option, length) == 0 && strchr(",=", at[length])) return at;
    return NULL;
}
