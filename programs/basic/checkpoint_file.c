// Model-labelled. The checkpoint is written with fwrite while the solver updates a cell. Only the file shows whether it holds the old value or the new.
// expect: grid output-differs
#include <pthread.h>
#include <stdio.h>

static int grid[8] = {1, 2, 3, 4, 5, 6, 7, 8};

static void *solver(void *arg) {
    grid[5] = grid[4] + grid[6]; // race:grid
    return NULL;
}

static int save(const char *path) {
    FILE *file = fopen(path, "wb");
    if (file == NULL)
        return -1;
    fwrite(grid, sizeof grid, 1, file); // race:grid
    return fclose(file);
}

int main(void) {
    pthread_t t;
    pthread_create(&t, NULL, solver, NULL);
    int status = save("checkpoint.bin");
    pthread_join(t, NULL);
    puts(status == 0 ? "saved" : "not saved");
    return 0;
}
