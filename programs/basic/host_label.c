// Model-labelled. The host name is measured with strlen and then copied with strcpy. If it grows between the two, the copy overflows a stack buffer.
// expect: host spec-violated
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static char host[64] = "db1";

static void *resolver(void *arg) {
    const char *canonical = arg;
    strcpy(host, canonical); // race:host
    return NULL;
}

static int label_is_usable(void) {
    char label[8] = "remote";
    if (strlen(host) < sizeof label) // race:host
        strcpy(label, host); // race:host
    return label[0] != '\0';
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, resolver, "db1.storage.example");
    int usable = label_is_usable();
    pthread_join(t, NULL);
    puts(usable ? "label set" : "no label");
    return 0;
}
