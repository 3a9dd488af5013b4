// Model-labelled. The prompt is blanked and then rewritten with the same text. It is equal before and after, but a printf in between shows it empty.
// expect: prompt output-differs
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static char prompt[24] = "guest@shell";

static void *rebuild_prompt(void *user) {
    char fresh[sizeof prompt] = {0};
    snprintf(fresh, sizeof fresh, "%s@shell", (const char *)user);
    memset(prompt, 0, sizeof prompt); // race:prompt
    memcpy(prompt, fresh, sizeof prompt); // race:prompt
    return NULL;
}

static void show_prompt(void) {
    printf("%s$ \n", prompt); // race:prompt
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, rebuild_prompt, "guest");
    show_prompt();
    pthread_join(t, NULL);
    return 0;
}
