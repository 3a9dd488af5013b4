// Mappings, and how those of files agree with reads and writes.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, READ_WRITE = PROT_READ | PROT_WRITE };

static void show_file(int fd, off_t offset) {
    char bytes[8] = "";
    ssize_t size = pread(fd, bytes, sizeof bytes - 1, offset);
    printf("file: %zd [%s]\n", size, bytes);
}

static void anonymous(void) {
    char *memory = mmap(NULL, 100, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    printf("%lu %d\n", (unsigned long)memory % PAGE, memory[PAGE - 1]);
    strcpy(memory, "kept");
    memory = mremap(memory, 100, 3 * PAGE, MREMAP_MAYMOVE);
    memory[2 * PAGE] = 1;
    printf("%d ", madvise(memory + 2 * PAGE, PAGE, MADV_DONTNEED));
    printf("%d ", mprotect(memory, 3 * PAGE, PROT_READ));
    printf("%s %d\n", memory, memory[2 * PAGE]);
    printf("%d\n", munmap(memory, 3 * PAGE));
    printf("%p %m\n", mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void guarded_stack(void) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE;
    char *stack = mmap(NULL, 3 * PAGE, READ_WRITE, flags, -1, 0);
    strcpy(stack, "guard");
    printf("%d ", mprotect(stack, PAGE, PROT_NONE));
    strcpy(stack + PAGE, "usable");
    printf("%d ", mprotect(stack, 1, PROT_READ));
    printf("%s %s ", stack, stack + PAGE);
    printf("%d\n", munmap(stack, 3 * PAGE));

    char *reserved = mmap(NULL, 8 * PAGE, PROT_NONE, flags, -1, 0);
    printf("%d ", mprotect(reserved + PAGE, 2 * PAGE, READ_WRITE));
    printf("%d ", ++reserved[3 * PAGE - 1]);
    printf("%d\n", munmap(reserved, 8 * PAGE));
}

static void of_a_file(void) {
    int fd = open("mapped", O_RDWR | O_CREAT, 0600);
    ftruncate(fd, 2 * PAGE);
    pwrite(fd, "first", 5, 0);
    char *private = mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, fd, 0);
    char *shared = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0);
    char *twin = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0);
    char *view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, PAGE);
    private[0] = 'P';
    shared[1] = 'S';
    show_file(fd, 0);
    pwrite(fd, "W", 1, 2);
    pwrite(fd, "second", 6, PAGE);
    printf("%s %s %s %s %d\n", private, shared, twin, view, msync(shared, PAGE, MS_SYNC));
    ftruncate(fd, PAGE + 3);
    puts(view);
    munmap(twin, PAGE);
    shared[4] = '!';
    munmap(shared, PAGE);
    show_file(fd, 0);

    int reader = open("mapped", O_RDONLY);
    printf("%p %m\n", mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, reader, 0));
    close(reader);
    close(fd);
    unlink("mapped");
    puts(view);
    munmap(view, PAGE);
    munmap(private, PAGE);
}

int main(void) {
    anonymous();
    guarded_stack();
    of_a_file();
}
