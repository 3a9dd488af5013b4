// Model-labelled. The search runs forwards or backwards, as a racing hint says. The keywords are distinct, so every input finds the same one or none.
// args: get
// expect: backwards k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define KEYWORDS 4

static const char *const keywords[KEYWORDS] = {"get", "put", "del", "ls"};
static int backwards;

static void *profiler(void *arg) {
    backwards = 1; // race:backwards
    return NULL;
}

static int find_keyword(const char *word) {
    int from_end = backwards; // race:backwards
    for (int i = 0; i < KEYWORDS; i++) {
        int at = from_end ? KEYWORDS - 1 - i : i;
        if (strcmp(word, keywords[at]) == 0)
            return at;
    }
    return -1;
}

int main(int argc, char **argv) {
    pthread_t t;
    pthread_create(&t, NULL, profiler, NULL);
    int opcode = find_keyword(argc > 1 ? argv[1] : "");
    pthread_join(t, NULL);
    printf("opcode %d\n", opcode);
    return opcode < 0;
}
