// Model-labelled. A tracer is reconfigured while in use. The level decides what is printed, the old prefix is freed under a reader, sequence numbers show only with `-n`, and the width is always set to the same value.
// args: -q
// expect: level output-differs
// expect: prefix spec-violated
// expect: sequence output-differs
// expect: width k-witness-harmless
// expect: calls k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int level = 1, width, is_numbered;
static long sequence, calls;
static char *prefix;

static void trace(FILE *sink, int importance, const char *text) {
    calls++; // race:calls
    width = 12; // race:width
    if (importance < level) return; // race:level
    long number = ++sequence; // race:sequence
    if (is_numbered) fprintf(sink, "%ld ", number);
    fprintf(sink, "%-*s\n", width, text); // race:width
}

static void *work(void *path) {
    FILE *sink = fopen(path, "w");
    trace(sink, 2, "begins");
    fclose(sink);
    return NULL;
}

static void *work_in_detail(void *path) {
    FILE *sink = fopen(path, "w");
    fputs(prefix, sink); // race:prefix
    trace(sink, 2, "begins");
    trace(sink, 0, "a detail");
    fclose(sink);
    return NULL;
}

int main(int argc, char **argv) {
    is_numbered = argc > 1 && strcmp(argv[1], "-n") == 0;
    prefix = strdup("[main] ");
    pthread_t brief, detailed;
    pthread_create(&brief, NULL, work, "brief.log");
    pthread_create(&detailed, NULL, work_in_detail, "detailed.log");
    level = 0; // race:level
    char *old = prefix;
    prefix = strdup("[main] "); // race:prefix
    free(old); // race:prefix
    pthread_join(brief, NULL);
    pthread_join(detailed, NULL);
}
