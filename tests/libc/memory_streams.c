// Streams on memory.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fixed(void) {
    char text[] = "12 apples\nrest", line[16], buffer[12] = "ab";
    int number;
    FILE *stream = fmemopen(text, strlen(text), "r");
    fscanf(stream, "%d ", &number);
    printf("%d %s", number, fgets(line, sizeof line, stream));
    printf("%ld %d ", ftell(stream), fileno(stream));
    printf("%zu ", fread(line, 1, sizeof line, stream));
    printf("%d ", feof(stream));
    printf("%d\n", fseek(stream, 99, SEEK_SET));
    fclose(stream);

    stream = fmemopen(buffer, sizeof buffer, "a");
    fprintf(stream, "%d", 345);
    fclose(stream);
    puts(buffer);

    stream = fmemopen(buffer, sizeof buffer, "w");
    fputs("more than the buffer holds", stream);
    fclose(stream);
    puts(buffer);

    stream = fmemopen(NULL, 16, "w+");
    fputs("own", stream);
    rewind(stream);
    puts(fgets(line, sizeof line, stream));
    fclose(stream);
}

static void growing(void) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fflush(stream);
    printf("%zu [%s]\n", size, text);
    for (int index = 0; index < 300; index++)
        fprintf(stream, "%d,", index);
    fflush(stream);
    printf("%zu %.8s %s\n", size, text, text + size - 8);
    fputc('!', stream);
    fclose(stream);
    printf("%zu %zu\n", size, strlen(text));
    free(text);
}

int main(void) {
    fixed();
    growing();
}
