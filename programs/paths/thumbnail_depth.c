// Model-labelled. The size check and the clearing read the pixel depth separately. If it grows from 3 to 4 between them, a picture of 65 to 85 pixels, such as 9x9, overflows the heap buffer.
// stdin: 4x3
// expect: depth spec-violated
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUFFER_BYTES 256

static int bytes_per_pixel = 3;

static void *enable_alpha(void *arg) {
    bytes_per_pixel = 4; // race:depth
    return NULL;
}

int main(void) {
    char line[16];
    int width, height;
    if (!fgets(line, sizeof line, stdin) || sscanf(line, "%dx%d", &width, &height) != 2)
        return 2;
    if (width < 1 || height < 1 || width > 99 || height > 99)
        return 2;

    char *canvas = malloc(BUFFER_BYTES);
    pthread_t t;
    pthread_create(&t, NULL, enable_alpha, NULL);
    if (width * height * bytes_per_pixel <= BUFFER_BYTES) { // race:depth
        int size = width * height * bytes_per_pixel; // race:depth
        memset(canvas, 0xff, size);
    }
    pthread_join(t, NULL);
    free(canvas);
    return 0;
}
