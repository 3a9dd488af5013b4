// Streams on files: modes, positions, lines, pushing back, and their flags.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#define SHOW(call) printf("%s = %ld\n", #call, (long)(call))

static void writing(void) {
    FILE *file = fopen("text", "w");
    SHOW(fputs("one\n", file) >= 0);
    SHOW(fwrite("two\nlost", 2, 2, file));
    SHOW(fputc('3', file));
    SHOW(putc_unlocked('\n', file));
    SHOW(fgetc(file));
    SHOW(ferror(file));
    clearerr(file);
    SHOW(ferror_unlocked(file));
    SHOW(fclose(file));
    file = fopen("text", "a");
    SHOW(ftell(file));
    SHOW(fprintf(file, "%200s", "no newline"));
    fclose(file);
    SHOW(fopen("text", "wx"));
    perror("text");
}

static void reading(void) {
    FILE *file = fdopen(open("text", O_RDONLY), "r");
    char buffer[300], *line = NULL;
    size_t capacity = 0;
    SHOW(setvbuf(file, NULL, _IOLBF, 0));
    puts(fgets(buffer, 3, file));
    SHOW(getc_unlocked(file));
    SHOW(ungetc('E', file));
    SHOW(ftell(file));
    for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;)
        printf("%zd %s", length, line);
    free(line);
    SHOW(feof_unlocked(file));
    SHOW(fgets(buffer, sizeof buffer, file));
    SHOW(fseek(file, -7, SEEK_END));
    SHOW(feof(file));
    SHOW(fread(buffer, 2, 10, file));
    SHOW(fputc('x', file));
    rewind(file);
    SHOW(ferror(file));
    fclose(file);
}

static void updating(void) {
    FILE *file = fopen("text", "r+");
    fpos_t position;
    char buffer[16];
    fseek(file, 4, SEEK_SET);
    fgetpos(file, &position);
    flockfile(file);
    SHOW(ftrylockfile(file));
    fputs("TWO", file);
    funlockfile(file);
    funlockfile(file);
    fsetpos(file, &position);
    fputs(fgets(buffer, sizeof buffer, file), stdout);
    fclose(file);

    SHOW(freopen("text", "r", stdin) == stdin);
    SHOW(fileno(stdin));
    SHOW(getchar());
    SHOW(remove("text"));
}

int main(void) {
    writing();
    reading();
    updating();
}
