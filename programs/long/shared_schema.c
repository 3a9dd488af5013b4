// Model-labelled. Two validators take and drop references to one schema through a plain counter. A lost increment frees it early.
// expect: refs spec-violated
// expect: rules spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct schema {
    int refs;
    int fields;
    unsigned *rules;
};

static struct schema *schema;

static struct schema *retain(struct schema *s) {
    int n = s->refs; // race:refs
    s->refs = n + 1; // race:refs
    return s;
}

static void release(struct schema *s) {
    if (--s->refs == 0) { // race:refs
        free(s->rules); // race:refs
        free(s); // race:refs
    }
}

static void *validate(void *arg) {
    unsigned h = (unsigned)(long)arg;
    for (int doc = 0; doc < 200; doc++) {
        struct schema *s = retain(schema);
        for (int pass = 0; pass < 8; pass++)
            for (int f = 0; f < s->fields; f++) // race:refs
                h = h * 31 + s->rules[f]; // race:rules
        release(s);
    }
    return (void *)(long)h;
}

int main(void) {
    schema = malloc(sizeof *schema);
    schema->refs = 1;
    schema->fields = 128;
    schema->rules = malloc(128 * sizeof(unsigned));
    for (int f = 0; f < 128; f++)
        schema->rules[f] = f * 2654435761u;
    pthread_t t[2];
    for (long i = 0; i < 2; i++)
        pthread_create(&t[i], NULL, validate, (void *)i);
    for (int i = 0; i < 2; i++) {
        void *h;
        pthread_join(t[i], &h);
        printf("%lx\n", (long)h);
    }
    release(schema);
    return 0;
}
