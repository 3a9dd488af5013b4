// Model-labelled. The refresh copies the same bytes over the name that main measures and prints. However the copy tears, the string is unchanged.
// expect: name k-witness-harmless
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const char configured[16] = "en_GB.UTF-8";
static char locale_name[16];

static void *refresh(void *arg) {
    for (int i = 0; i < 2; i++)
        memcpy(locale_name, configured, sizeof locale_name); // race:name
    return NULL;
}

static void show_locale(void) {
    size_t length = strlen(locale_name); // race:name
    printf("locale %s (%zu bytes)\n", locale_name, length); // race:name
}

int main(void) {
    pthread_t t;
    strcpy(locale_name, configured);
    pthread_create(&t, NULL, refresh, NULL);
    show_locale();
    pthread_join(t, NULL);
    return 0;
}
