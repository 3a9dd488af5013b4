// The conversions of scanf, what they consume, and how they fail.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof array / sizeof *array)

static void integers(void) {
    const char *inputs[] = {"", " ", "42", " -17x", "+", "0x1F", "017", "089", "ff", "12345", "-0"};
    const char *formats[] = {"%d%n", "%i%n", "%u%n", "%o%n", "%x%n", "%3d%n", "%*d%n", " %d ,%n"};
    for (size_t i = 0; i < COUNT(inputs); i++) {
        for (size_t j = 0; j < COUNT(formats); j++) {
            int value = -1, used = -1;
            int assigned = sscanf(inputs[i], formats[j], &value, &used);
            printf("(%d %d %d) ", assigned, value, used);
        }
        putchar('\n');
    }
    signed char tiny;
    short small;
    long long large;
    void *pointer, *null;
    sscanf("300 -2 -9000000000 0xbeef (nil)", "%hhd%hd%lld%p%p", &tiny, &small, &large, &pointer,
           &null);
    printf("%d %d %lld %p %p\n", tiny, small, large, pointer, null);
}

static void floats(void) {
    const char *inputs[] = {"1.5", "-.25e2x", "1e", "0x1.8p1", "inf", "-Infinity",
                            "nan", ".", "e1"};
    for (size_t i = 0; i < COUNT(inputs); i++) {
        double value = -1;
        int assigned = sscanf(inputs[i], "%lf", &value);
        printf("%d %g\n", assigned, value);
    }
    float narrow;
    long double wide;
    sscanf("0.1234 0.1", "%4f%*d%Lf", &narrow, &wide);
    printf("%.10f %.22Lf\n", narrow, wide);
}

static void text(void) {
    char a[16] = "", b[16] = "", c[16] = "....", *allocated;
    printf("%d", sscanf("  hello world", "%3s%s%2c", a, b, c));
    printf(" [%s] [%s] [%s]\n", a, b, c);
    printf("%d", sscanf("key=a-z]x;rest", "%[^=]=%[]a-cz-]%*[x];%ms", a, b, &allocated));
    printf(" [%s] [%s] [%s]\n", a, b, allocated);
    free(allocated);
    printf("%d %d\n", sscanf("1", "%[a-z]", a), sscanf("", "x%s", a));
    int first, second;
    printf("%d", sscanf("50 % 7", "%2$d%%%1$d", &first, &second));
    printf(" %d %d\n", first, second);
}

static void streams(void) {
    FILE *file = tmpfile();
    fputs("apples 3\npears 14\nend!", file);
    rewind(file);
    char name[16];
    int count;
    while (fscanf(file, "%15[a-z] %d ", name, &count) == 2)
        printf("%s: %d at %ld\n", name, count, ftell(file));
    printf("%c\n", fgetc(file));
    printf("%d\n", fscanf(file, "%d", &count));
    fclose(file);
}

int main(void) {
    integers();
    floats();
    text();
    streams();
}
