// Directories, links, the *at calls, locks and copying between descriptors.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHOW(call) (errno = 0, show(#call, (long)(call)))
static void show(const char *call, long result) { printf("%s = %ld (%s)\n", call, result, result < 0 ? strerror(errno) : ""); }

// Only the native run has an executable in its folder.
static int is_wanted(const struct dirent *entry) { return strcmp(entry->d_name, "program") != 0; }

static void list(const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, is_wanted, alphasort);
    for (int index = 0; index < count; index++) {
        printf("%s ", entries[index]->d_name);
        free(entries[index]);
    }
    free(entries);
    printf("(%d)\n", count);
}

static int backwards(const struct dirent **a, const struct dirent **b) { return alphasort(b, a); }

static int count_entries(DIR *stream) {
    int count = 0;
    while (readdir(stream))
        count++;
    return count;
}

static void streams(void) {
    mkdir("tree", 0700);
    int tree = open("tree", O_RDONLY | O_DIRECTORY);
    for (const char *name = "dbeca"; *name; name++)
        close(openat(tree, (char[]){*name, 0}, O_WRONLY | O_CREAT, 0600));
    SHOW(mkdirat(tree, "inner", 0700));
    list("."), list("tree/inner/..");
    struct dirent **entries;
    SHOW(scandir("tree", &entries, NULL, backwards));
    printf("%s %s\n", entries[0]->d_name, entries[3]->d_name);

    DIR *stream = fdopendir(dup(tree));
    readdir(stream);
    long place = telldir(stream);
    SHOW(count_entries(stream));
    seekdir(stream, place);
    SHOW(count_entries(stream));
    SHOW(unlinkat(dirfd(stream), "e", 0));
    rewinddir(stream);
    SHOW(count_entries(stream));
    SHOW(closedir(stream));
    printf("%p %m\n", opendir("tree/a"));
    SHOW(unlinkat(AT_FDCWD, "tree", AT_REMOVEDIR));
    SHOW(renameat(tree, "d", tree, "inner/moved"));
    SHOW(renameat2(tree, "a", tree, "b", RENAME_NOREPLACE));
    SHOW(openat(open("tree/a", O_RDONLY), "x", O_RDONLY));

    int home = open(".", O_RDONLY);
    SHOW(chdir("tree/inner") + access("moved", R_OK) + access("../a", R_OK));
    SHOW(renameat(home, "tree", home, "renamed") + faccessat(tree, "a", F_OK, 0));
    puts(strstr(getcwd(NULL, 0), "/renamed"));
    SHOW(chdir("moved"));
    SHOW(fchdir(home) + unlink("program.c"));
    list(".");
}

static void links(void) {
    char text[16] = "";
    struct stat status;
    struct statx extended;
    int fd = open("file", O_WRONLY | O_CREAT, 0600);
    write(fd, "contents", 8);
    SHOW(link("file", "hard") + symlink("../../hard", "renamed/inner/soft"));
    SHOW(link("file", "hard"));
    SHOW(symlink("renamed/inner", "short") + symlink("loop", "loop") + symlink("absent", "dangling"));
    SHOW(stat("short/soft", &status) + status.st_size * 10 + status.st_nlink);
    SHOW(lstat("short/soft", &status) + S_ISLNK(status.st_mode) + status.st_size);
    SHOW(statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &extended) + extended.stx_size);
    printf("%o %u\n", extended.stx_mode, extended.stx_nlink);
    SHOW(readlink("short/soft", text, 7));
    puts(text);
    SHOW(readlink("hard", text, 7));
    puts(strstr(realpath("short/../a", NULL), "/renamed"));
    SHOW(open("loop", O_RDONLY));
    SHOW(open("short/soft", O_RDONLY | O_NOFOLLOW));
    SHOW(fstatat(AT_FDCWD, "dangling", &status, 0));
    SHOW(close(open("dangling", O_WRONLY | O_CREAT, 0600)) + access("absent", F_OK));
    SHOW(unlink("file") + unlink("short") + fstat(fd, &status) + status.st_nlink);
    list(".");
}

static void locks_and_copies(void) {
    char text[32] = "";
    int first = open("hard", O_RDONLY), second = open("hard", O_RDONLY), p[2];
    SHOW(flock(first, LOCK_SH) + flock(second, LOCK_SH));
    SHOW(flock(second, LOCK_EX | LOCK_NB));
    SHOW(close(first) + flock(second, LOCK_EX));

    int copy = memfd_create("copy", 0);
    off_t offset = 3;
    pipe(p);
    SHOW(sendfile(p[1], second, &offset, 99) + 10 * offset);
    SHOW(splice(p[0], NULL, copy, NULL, 99, 0));
    SHOW(sendfile(copy, second, NULL, 3) + lseek(second, 0, SEEK_CUR));
    pread(copy, text, sizeof text - 1, 0);
    puts(text);
    SHOW(copy_file_range(second, NULL, open("absent", O_WRONLY), NULL, 99, 0));

    char first_name[L_tmpnam], template[] = "logXXXXXX.txt";
    SHOW(strcmp(tmpnam(first_name), tmpnam(NULL)) != 0);
    SHOW(close(mkstemps(template, 4)) + unlink(template));
}

int main(void) {
    streams();
    links();
    locks_and_copies();
}
