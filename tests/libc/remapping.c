// Replacing and removing pages of a mapping.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, USABLE = PROT_READ | PROT_WRITE, MEMORY = MAP_PRIVATE | MAP_ANONYMOUS };

int main(void) {
    char *reserved = mmap(NULL, 4 * PAGE, PROT_NONE, MEMORY, -1, 0), *second = reserved + PAGE;
    printf("%d\n", mmap(second, 2 * PAGE, USABLE, MEMORY | MAP_FIXED, -1, 0) == second);
    memset(second, 'a', 2 * PAGE);
    mmap(second, PAGE, USABLE, MEMORY | MAP_FIXED, -1, 0);
    printf("%d %d\n", second[0], second[PAGE]);

    // As allocators do to align a block.
    printf("%d %d\n", munmap(reserved, PAGE), munmap(reserved + 3 * PAGE, PAGE));
    printf("%d %d\n", mprotect(reserved, PAGE, USABLE), second[PAGE]);
    mmap(reserved, PAGE, USABLE, MEMORY | MAP_FIXED, -1, 0);
    printf("%d %d\n", mprotect(reserved, PAGE, PROT_READ), reserved[0]);
    printf("%d\n", munmap(reserved, 3 * PAGE));

    char *place = mmap(NULL, PAGE, PROT_NONE, MEMORY, -1, 0), text[5] = "";
    int file = open("file", O_CREAT | O_RDWR, 0600);
    write(file, "text", 4);
    mmap(place, PAGE, USABLE, MAP_SHARED | MAP_FIXED, file, 0);
    place[0] = 'n';
    munmap(place, PAGE);
    pread(file, text, 4, 0);
    puts(text);
}
