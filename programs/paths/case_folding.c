// Model-labelled. Case folding is switched on while a word is echoed. That changes nothing for digits and lower case, but a capital letter comes out either way.
// stdin: abc123
// expect: fold output-differs
#include <ctype.h>
#include <pthread.h>
#include <stdio.h>

static int fold_case;

static void *apply_settings(void *arg) {
    fold_case = 1; // race:fold
    return NULL;
}

int main(void) {
    char word[16];
    if (!fgets(word, sizeof word, stdin))
        return 2;
    pthread_t t;
    pthread_create(&t, NULL, apply_settings, NULL);
    int fold = fold_case; // race:fold
    for (char *p = word; *p != '\0'; p++) {
        unsigned char c = *p;
        putchar(fold && isupper(c) ? tolower(c) : c);
    }
    pthread_join(t, NULL);
    return 0;
}
