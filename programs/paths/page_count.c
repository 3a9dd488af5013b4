// Model-labelled. The page length changes from 60 to 66 lines while the pages are counted. Both give 2 pages for 100 lines but not for 125, and no branch tells the two apart.
// args: 100
// expect: page_length output-differs
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned page_length = 60;

static void *load_printer_profile(void *arg) {
    page_length = 66; // race:page_length
    return NULL;
}

static unsigned count_pages(unsigned lines) {
    unsigned length = page_length; // race:page_length
    return (lines + length - 1) / length;
}

int main(int argc, char **argv) {
    unsigned lines = argc > 1 ? (unsigned)atoi(argv[1]) : 0;
    pthread_t t;
    pthread_create(&t, NULL, load_printer_profile, NULL);
    unsigned pages = count_pages(lines);
    pthread_join(t, NULL);
    printf("%u pages\n", pages);
    return 0;
}
