// Model-labelled. A string is marked as living on the heap before its pointer is switched. A disposal in between frees the inline buffer, which malloc never returned.
// expect: on_heap spec-violated
// expect: text spec-violated
#include <pthread.h>
#include <stdlib.h>

struct string {
    int on_heap;
    char *text;
    char inline_text[16];
};

static struct string title = {0, title.inline_text, "draft"};

static void *spill(void *roomy) {
    title.on_heap = 1; // race:on_heap
    title.text = roomy; // race:text
    return NULL;
}

static void *dispose(void *arg) {
    if (title.on_heap) // race:on_heap
        free(title.text); // race:text
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, spill, calloc(256, 1));
    pthread_create(&b, NULL, dispose, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    return 0;
}
