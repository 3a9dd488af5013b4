// Model-labelled. Three neighbouring bytes of one array race. The first is an index that is briefly out of range, the second is written to a file, and the third is read and masked down to a bit that never changes.
// expect: selector spec-violated
// expect: speed output-differs
// expect: control k-witness-harmless
#include <pthread.h>
#include <stdio.h>

enum { SELECTOR, SPEED, CONTROL };

static unsigned char registers[3] = {1, 10, 0x01};
static const int voltages[4] = {12, 18, 33, 50};

static void *reset(void *arg) {
    registers[CONTROL] = 0x81; // race:control
    registers[SPEED] = 20; // race:speed
    registers[SELECTOR] = 4; // race:selector
    registers[SELECTOR] = 1; // race:selector
    return NULL;
}

int main(void) {
    FILE *log = fopen("device.log", "w");
    if (log == NULL)
        return 2;
    pthread_t t;
    pthread_create(&t, NULL, reset, NULL);
    int powered = registers[CONTROL] & 1; // race:control
    int speed = registers[SPEED]; // race:speed
    int voltage = voltages[registers[SELECTOR]]; // race:selector
    pthread_join(t, NULL);
    fprintf(log, "speed %d\n", speed);
    fclose(log);
    printf("powered %d, voltage %d\n", powered, voltage);
    return 0;
}
