#include <pthread.h>
#include <stdio.h>

void PUBLISH(int *box, int value), hit(int *box), add(int *box, int amount);
int await(int *box), hits(int *box);

static int box[6];

static void *produce(void *unused) {
    hit(box);
    add(box, 1);
    PUBLISH(box, 7);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, produce, NULL);
    printf("%s\n", hits(box) < 2 ? "few" : "many");
    add(box, 2);
    printf("%d\n", await(box));
    pthread_join(thread, NULL);
    printf("%d\n", box[5]);
}
