// Descriptors, names and file status, with the errors that they give.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define SHOW(call) show(#call, call)

static void show(const char *call, long result) {
    result < 0 ? printf("%s: %m\n", call) : printf("%s = %ld\n", call, result);
}

static void dump(int fd) {
    char bytes[64];
    for (ssize_t i = 0, size = pread(fd, bytes, sizeof bytes, 0); i < size; i++)
        putchar(bytes[i] ? bytes[i] : '.');
    struct stat status;
    fstat(fd, &status);
    printf(" (%ld bytes, mode %o, %lu links)\n", status.st_size, status.st_mode, status.st_nlink);
}

static void reading_and_writing(void) {
    char bytes[8];
    int fd = open("data", O_RDWR | O_CREAT | O_EXCL, 0666), copy = dup(fd);
    SHOW(write(fd, "hello", 5));
    SHOW(lseek(copy, 3, SEEK_CUR));
    SHOW(writev(fd, (struct iovec[]){{"wor", 3}, {"ld", 2}}, 2));
    SHOW(pwrite(fd, "J", 1, 0));
    SHOW(read(fd, bytes, sizeof bytes));
    SHOW(lseek(fd, -20, SEEK_END));
    dump(fd);
    SHOW(ftruncate(fd, 2));
    SHOW(ftruncate(fd, 4));
    SHOW(fchmod(fd, 0600));
    SHOW(fsync(fd));
    int appender = open("./data", O_WRONLY | O_APPEND | O_CLOEXEC);
    SHOW(write(appender, "end", 3));
    SHOW(read(appender, bytes, 1));
    SHOW(fcntl(appender, F_GETFL) & (O_ACCMODE | O_APPEND));
    SHOW(fcntl(appender, F_GETFD));
    struct flock lock = {.l_type = F_WRLCK};
    SHOW(fcntl(fd, F_SETLK, &lock));
    SHOW(fcntl(fd, F_GETLK, &lock) + lock.l_type);
    SHOW(isatty(fd));
    SHOW(unlink("data"));
    SHOW(close(fd));
    SHOW(close(fd));
    dump(copy);
    SHOW(dup2(copy, appender) == appender);
    dump(appender);
    close(copy);
    close(appender);
}

static void names(void) {
    struct stat before, after;
    char path[4096];
    SHOW(open("missing", O_RDONLY));
    SHOW(open("missing/file", O_WRONLY | O_CREAT, 0600));
    SHOW(mkdir("folder", 0777));
    SHOW(mkdir("folder", 0777));
    SHOW(close(creat("folder/file", 0644)));
    SHOW(open("folder/file", O_WRONLY | O_CREAT | O_EXCL, 0600));
    SHOW(open("folder/file/below", O_RDONLY));
    SHOW(open("folder", O_WRONLY));
    SHOW(access("folder/file", R_OK | W_OK));
    SHOW(access("folder/file", X_OK));
    SHOW(readlink("folder/file", path, sizeof path));
    SHOW(rmdir("folder"));
    SHOW(unlink("folder"));
    SHOW(rmdir("folder/file"));
    SHOW(rename("folder/file", "folder"));
    SHOW(stat("folder/../folder/file", &before));
    SHOW(rename("folder", "moved"));
    SHOW(lstat(strcat(getcwd(path, sizeof path), "/moved/file"), &after));
    SHOW(before.st_ino == after.st_ino);
    SHOW(stat("folder/file", &after));
    SHOW(stat("moved", &after) + S_ISDIR(after.st_mode));
    SHOW(remove("moved/file"));
    SHOW(remove("moved"));

    char first[] = "tempXXXXXX", second[] = "tempXXXXXX";
    SHOW(close(mkstemp(first)) + close(mkstemp(second)));
    SHOW(unlink(first) + unlink(second));
}

static void devices(void) {
    char bytes[16];
    int null = open("/dev/null", O_RDWR), random = open("/dev/urandom", O_RDONLY);
    SHOW(write(null, "gone", 4));
    SHOW(read(null, bytes, sizeof bytes));
    SHOW(read(random, bytes, sizeof bytes));
}

int main(void) {
    umask(022);
    reading_and_writing();
    names();
    devices();
}
