// Model-labelled. The codec is cleared and then set in two stores. A decoder that reads it in between reaches the case marked unreachable.
// expect: codec spec-violated
#include <pthread.h>

enum { CODEC_MASK = 3, PCM = 1, ADPCM = 2, STEREO = 4 };

static unsigned format = PCM | STEREO;
static int bits_per_sample;

static void *renegotiate(void *arg) {
    format &= ~CODEC_MASK; // race:codec
    format |= ADPCM; // race:codec
    return NULL;
}

static void *decoder(void *arg) {
    switch (format & CODEC_MASK) { // race:codec
    case PCM:
        bits_per_sample = 16;
        break;
    case ADPCM:
        bits_per_sample = 4;
        break;
    default:
        __builtin_unreachable();
    }
    return NULL;
}

int main(void) {
    pthread_t a, b;
    pthread_create(&a, NULL, renegotiate, NULL);
    pthread_create(&b, NULL, decoder, NULL);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    return 0;
}
