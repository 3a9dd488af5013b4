// Model-labelled. Two threads merge the same clusters in opposite directions. If both find the roots before either links them, the links form a cycle and the recursive search overflows the stack.
// expect: parent spec-violated
#include <pthread.h>
#include <stdio.h>

static int parent[4] = {0, 1, 0, 1};

static int find_root(int node) {
    int up = parent[node]; // race:parent
    return up == node ? node : find_root(up);
}

static void *merge(void *arg) {
    const int *pair = arg;
    int from = find_root(pair[0]);
    int to = find_root(pair[1]);
    if (from != to)
        parent[from] = to; // race:parent
    return NULL;
}

int main(void) {
    int forward[2] = {2, 3}, backward[2] = {3, 2};
    pthread_t a, b;
    pthread_create(&a, NULL, merge, forward);
    pthread_create(&b, NULL, merge, backward);
    pthread_join(a, NULL);
    pthread_join(b, NULL);
    puts(find_root(2) == find_root(3) ? "merged" : "apart");
    return 0;
}
