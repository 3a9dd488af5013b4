// Calls on files and streams that are variants of others.

#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

int fallocate(int descriptor, int mode, off_t offset, off_t size) {
    if (mode != 0) __forebode_unsupported("`fallocate` with a mode");
    int error = posix_fallocate(descriptor, offset, size);
    return error ? fail_with(error) : 0;
}

SAME_AS(fallocate64, fallocate)

ssize_t preadv2(int descriptor, const struct iovec *parts, int count, off_t offset, int flags) {
    if (flags != 0) __forebode_unsupported("`preadv2` with flags");
    return offset == -1 ? readv(descriptor, parts, count)
                        : preadv(descriptor, parts, count, offset);
}

ssize_t pwritev2(int descriptor, const struct iovec *parts, int count, off_t offset, int flags) {
    if (flags != 0) __forebode_unsupported("`pwritev2` with flags");
    return offset == -1 ? writev(descriptor, parts, count)
                        : pwritev(descriptor, parts, count, offset);
}

SAME_AS(preadv64v2, preadv2)
SAME_AS(pwritev64v2, pwritev2)

int lchmod(const char *path, mode_t mode) {
    struct stat status;
    return lstat(path, &status)
               ?: S_ISLNK(status.st_mode) ? fail_with(EOPNOTSUPP)
                                          : chmod(path, mode);
}

// Unlike `madvise`, this never changes what memory holds.
int posix_madvise(void *address, size_t size, int advice) {
    return advice < 0 || advice > POSIX_MADV_DONTNEED || (size_t)address % getpagesize() ? EINVAL
                                                                                         : 0;
}

char *get_current_dir_name(void) { return getcwd(NULL, 0); }

// What the headers of glibc called before 2.33.
int __xstat(int version, const char *path, struct stat *status) { return stat(path, status); }
int __lxstat(int version, const char *path, struct stat *status) { return lstat(path, status); }
int __fxstat(int version, int descriptor, struct stat *status) { return fstat(descriptor, status); }
int __xstat64(int version, const char *path, struct stat *status) { return stat(path, status); }
int __lxstat64(int version, const char *path, struct stat *status) { return lstat(path, status); }
int __fxstat64(int version, int descriptor, struct stat *status) {
    return fstat(descriptor, status);
}

// From the lowest bit, a device's number has 8 bits of the minor, 12 of the major, and then the rest of each.
unsigned gnu_dev_major(dev_t device) { return (device >> 8 & 0xfff) | (device >> 44 << 12); }
unsigned gnu_dev_minor(dev_t device) { return (device & 0xff) | (device >> 20 << 8); }

dev_t gnu_dev_makedev(unsigned major, unsigned minor) {
    return (minor & 0xff) | (major & 0xfff) << 8 | (dev_t)(minor >> 8) << 20 |
           (dev_t)(major >> 12) << 44;
}

// Streams have no buffers.
size_t __fpending(FILE *file) { return 0; }

static int access_of(FILE *file) {
    int flags = fcntl(fileno(file), F_GETFL);
    if (flags < 0) __forebode_unsupported("asking for the mode of a stream that has no descriptor");
    return flags & O_ACCMODE;
}

int __freadable(FILE *file) { return access_of(file) != O_WRONLY; }
int __fwritable(FILE *file) { return access_of(file) != O_RDONLY; }
int __fwriting(FILE *file) { return !__freading(file); }

int __freading(FILE *file) {
    if (access_of(file) == O_RDWR)
        __forebode_unsupported("asking which way a stream was last used");
    return access_of(file) == O_RDONLY;
}
