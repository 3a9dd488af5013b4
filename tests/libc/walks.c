// Walking trees, shell patterns, and what is known of the file system.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <mntent.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
static void show(const char *call, long result) {
    printf("%s = %ld (%s)\n", call, result, result < 0 ? strerror(errno) : "");
}

// The order of a directory's entries is the file system's own, so visits are sorted.
static char visits[20][40];
static int visit_count;

static int note(const char *path, const struct stat *status, int type, struct FTW *place) {
    sprintf(visits[visit_count++], "%s:%d:%d:%d", path, type, place->base, place->level);
    return 0;
}

static int note_plainly(const char *path, const struct stat *status, int type) {
    return note(path, status, type, &(struct FTW){0});
}
static int stop(const char *path, const struct stat *status, int type) {
    return type == FTW_F ? 7 : 0;
}

static int prune(const char *path, const struct stat *status, int type, struct FTW *place) {
    note(path, status, type, place);
    return strcmp(path, "t/sub") == 0 ? FTW_SKIP_SUBTREE : FTW_CONTINUE;
}

static int find_here(const char *path, const struct stat *status, int type, struct FTW *place) {
    return lstat(path + place->base, &(struct stat){0});
}

static int erase(const char *path, const struct stat *status, int type, struct FTW *place) {
    return remove(path);
}

static void show_visits(int result) {
    qsort(visits, visit_count, sizeof *visits, (int (*)(const void *, const void *))strcmp);
    for (int index = 0; index < visit_count; index++) printf("%s ", visits[index]);
    printf("-> %d\n", result);
    visit_count = 0;
}

static void expand(const char *pattern, int flags) {
    glob_t found;
    int error = glob(pattern, flags, NULL, &found);
    printf("%s -> %d", pattern, error);
    for (size_t index = 0; !error && index < found.gl_pathc; index++)
        printf(" %s", found.gl_pathv[index]);
    puts("");
    if (!error) globfree(&found);
}

static void patterns(void) {
    const char *plain[] = {"t/*",     "t/*/",    "t/*/*.c", "t/v[0-9]", "t/.h*",
                           "t/v1\\0", "t/none*", "t//sub",  "none/*",   "t/v9/*"};
    for (int index = 0; index < 10; index++) expand(plain[index], 0);
    expand("t/*", GLOB_MARK);
    expand("t/none*", GLOB_NOCHECK);
    expand("t/{v*,s{ub,x}}", GLOB_BRACE);
    expand("none/*", GLOB_ERR);
    glob_t found = {.gl_offs = 1};
    glob("t/v9", GLOB_DOOFFS, NULL, &found);
    glob("t/s*", GLOB_DOOFFS | GLOB_APPEND, NULL, &found);
    printf("%d %s %s %d\n", !found.gl_pathv[0], found.gl_pathv[1], found.gl_pathv[2],
           !found.gl_pathv[3]);
    globfree(&found);
}

static void descriptors(void) {
    int file = open("t/v9", O_RDWR), ends[2];
    struct statfs system;
    struct statvfs portable;
    SHOW(fstatfs(file, &system) ?: system.f_namelen);
    SHOW(statvfs(".", &portable) ?: portable.f_bavail > 0 && portable.f_frsize >= 512);
    SHOW(statfs("none", &system));
    SHOW(pipe(ends) ?: fstatfs(ends[0], &system) ?: system.f_type);
    SHOW(getxattr("none", "user.a", NULL, 0));
    SHOW(fallocate(file, 0, 0, 10) ?: lseek(file, 0, SEEK_END));
    SHOW(pwritev2(file, &(struct iovec){"ab", 2}, 1, -1, 0) + lseek(file, 0, SEEK_CUR));
    SHOW(close_range(ends[0], ends[0], CLOSE_RANGE_CLOEXEC) ?: fcntl(ends[0], F_GETFD));
    SHOW(close_range(ends[0], ends[1], 0) ?: fcntl(ends[1], F_GETFD));
    SHOW(fcntl(file, F_GETFD));
    SHOW(lchmod("t/dangling", 0600));
    dev_t device = makedev(0x12345, 0x6789abc);
    printf("%lx %x %x\n", device, major(device), minor(device));

    FILE *table = fopen("table", "w");
    printf("%d %d %d\n", !!__freading(table), !!__fwriting(table), (int)__fpending(table));
    fputs("# comment\n\n/dev/a  /my\\040disk\text4 rw,size=3 1 2\n", table);
    fclose(table);
    struct mntent *entry = getmntent(table = setmntent("table", "r"));
    printf("%s|%s|%d|%s|%d\n", entry->mnt_fsname, entry->mnt_dir, entry->mnt_passno,
           hasmntopt(entry, "size"), !hasmntopt(entry, "r"));
    SHOW(!getmntent(table) + endmntent(table));
}

int main(void) {
    mkdir("t", 0700), mkdir("t/sub", 0700), symlink("none", "t/dangling"),
        symlink("..", "t/sub/up");
    const char *files[] = {"t/v9", "t/v10", "t/.hidden", "t/sub/a.c"};
    for (int index = 0; index < 4; index++) close(creat(files[index], 0600));
    show_visits(nftw("t", note, 8, FTW_PHYS));
    show_visits(nftw("t/", note, 8, FTW_DEPTH));
    show_visits(nftw("t", prune, 8, FTW_ACTIONRETVAL));
    show_visits(ftw("t", note_plainly, 8));
    SHOW(ftw("t", stop, 8));
    SHOW(ftw("none", stop, 8));
    SHOW(nftw("t", find_here, 8, FTW_CHDIR | FTW_PHYS));
    struct dirent **entries;
    for (int count = scandir("t", &entries, NULL, versionsort), index = 0; index < count; index++)
        puts(entries[index]->d_name);
    patterns();
    descriptors();
    SHOW(nftw("t", erase, 8, FTW_DEPTH | FTW_PHYS) ?: access("t", F_OK));
}
