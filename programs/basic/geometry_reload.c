// Model-labelled. A reload parses both settings with sscanf, straight into the variables that main prints. The width changes, while the depth is stored with the value it already had.
// expect: width output-differs
// expect: depth k-witness-harmless
#include <pthread.h>
#include <stdio.h>

static int width = 640;
static int depth = 24;

static void *reload(void *arg) {
    char **lines = arg;
    sscanf(lines[0], "width=%d", &width); // race:width
    sscanf(lines[1], "depth=%d", &depth); // race:depth
    return NULL;
}

int main(void) {
    char *lines[2] = {"width=800", "depth=24"};
    pthread_t t;
    pthread_create(&t, NULL, reload, lines);
    int w = width; // race:width
    int d = depth; // race:depth
    pthread_join(t, NULL);
    printf("%d bytes per row\n", w * d / 8);
    return 0;
}
