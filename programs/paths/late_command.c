// Model-labelled. The racy snapshot is taken before any input is read, and printed. The command "undo" also asserts that it is current, so the difference in output hides a violation.
// stdin: show
// expect: revision spec-violated
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static int revision = 6;

static void *autosave(void *arg) {
    revision = 7; // race:revision
    return NULL;
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, autosave, NULL);
    int seen = revision; // race:revision
    pthread_join(t, NULL);
    printf("editing revision %d\n", seen);

    char command[16];
    if (!fgets(command, sizeof command, stdin))
        return 2;
    command[strcspn(command, "\n")] = '\0';
    if (strcmp(command, "undo") == 0) {
        assert(seen == revision);
        printf("back to %d\n", seen - 1);
    }
    return 0;
}
