// The searches of <search.h>, which call back into the program, and getsubopt.

#include <stddef.h>

#define WEAK __attribute__((weak))

void *malloc(size_t size);
void free(void *block);
void *memcpy(void *to, const void *from, size_t size);
size_t strcspn(const char *string, const char *stops);
int strncmp(const char *a, const char *b, size_t size);

typedef int compare_fn(const void *, const void *);
enum visit { BEFORE, BETWEEN, AFTER, LEAF };
typedef void visit_fn(const void *node, enum visit when, int depth);

// An AVL tree. Callers take a node for a pointer to its key.
struct node {
    const void *key;
    struct node *child[2];
    int height;
};

static int height(const struct node *node) { return node ? node->height : 0; }

static void measure(struct node *node) {
    int left = height(node->child[0]), right = height(node->child[1]);
    node->height = 1 + (left > right ? left : right);
}

static void lift(struct node **link, int side) {
    struct node *parent = *link, *child = parent->child[side];
    parent->child[side] = child->child[!side];
    child->child[!side] = parent;
    measure(parent);
    measure(*link = child);
}

static void balance(struct node **link) {
    struct node *node = *link;
    int side = height(node->child[1]) > height(node->child[0]);
    struct node *taller = node->child[side];
    if (height(taller) - height(node->child[!side]) < 2) return measure(node);
    if (height(taller->child[!side]) > height(taller->child[side])) lift(&node->child[side], !side);
    lift(link, side);
}

// A search that finds its key writes nothing.
static struct node *insert(const void *key, struct node **link, compare_fn *compare, int *is_new) {
    if (!*link) {
        struct node *node = malloc(sizeof *node);
        if (node) *node = (struct node){key, {0, 0}, *is_new = 1};
        return *link = node;
    }
    int order = compare(key, (*link)->key);
    if (order == 0) return *link;
    struct node *found = insert(key, &(*link)->child[order > 0], compare, is_new);
    if (*is_new) balance(link);
    return found;
}

WEAK void *tsearch(const void *key, struct node **root, compare_fn *compare) {
    int is_new = 0;
    return root ? insert(key, root, compare, &is_new) : 0;
}

WEAK void *tfind(const void *key, struct node *const *root, compare_fn *compare) {
    struct node *node = root ? *root : 0;
    for (int order; node && (order = compare(key, node->key));) node = node->child[order > 0];
    return node;
}

static struct node *take_least(struct node **link) {
    struct node *node = *link;
    if (!node->child[0]) {
        *link = node->child[1];
        return node;
    }
    node = take_least(&node->child[0]);
    balance(link);
    return node;
}

static void *remove_key(const void *key, struct node **link, compare_fn *compare, void *parent) {
    struct node *node = *link;
    if (!node) return 0;
    int order = compare(key, node->key);
    if (order != 0) {
        parent = remove_key(key, &node->child[order > 0], compare, node);
        if (parent) balance(link);
        return parent;
    }
    *link = node->child[0];
    if (node->child[1]) {
        struct node *next = take_least(&node->child[1]);
        next->child[0] = node->child[0], next->child[1] = node->child[1];
        *link = next;
        balance(link);
    }
    free(node);
    return parent;
}

WEAK void *tdelete(const void *key, struct node **root, compare_fn *compare) {
    return root ? remove_key(key, root, compare, root) : 0;
}

static void walk(const struct node *node, visit_fn *visit, int depth) {
    if (!node) return;
    if (node->height == 1) return visit(node, LEAF, depth);
    visit(node, BEFORE, depth);
    walk(node->child[0], visit, depth + 1);
    visit(node, BETWEEN, depth);
    walk(node->child[1], visit, depth + 1);
    visit(node, AFTER, depth);
}

WEAK void twalk(const struct node *root, visit_fn *visit) {
    if (visit) walk(root, visit, 0);
}

static void destroy(struct node *node, void (*release)(void *)) {
    if (!node) return;
    destroy(node->child[0], release);
    destroy(node->child[1], release);
    release((void *)node->key);
    free(node);
}

WEAK void tdestroy(struct node *root, void (*release)(void *)) { destroy(root, release); }

static char *scan(const void *key, char *first, size_t count, size_t size, compare_fn *compare) {
    for (; count > 0; count--, first += size)
        if (compare(key, first) == 0) return first;
    return 0;
}

WEAK void *lfind(const void *key, char *first, size_t *count, size_t size, compare_fn *compare) {
    return scan(key, first, *count, size, compare);
}

WEAK void *lsearch(const void *key, char *first, size_t *count, size_t size, compare_fn *compare) {
    char *found = scan(key, first, *count, size, compare);
    return found ? found : memcpy(first + (*count)++ * size, key, size);
}

// An option that is not among `names` is left whole in `value`.
WEAK int getsubopt(char **cursor, char *const *names, char **value) {
    char *option = *cursor;
    if (!*option) return -1;
    size_t length = strcspn(option, ",=");
    char *end = option + strcspn(option, ",");
    if (*end) *end++ = 0;
    *cursor = end;
    for (int index = 0; names[index]; index++) {
        if (strncmp(option, names[index], length) == 0 && !names[index][length]) {
            *value = option[length] ? option + length + 1 : 0;
            return index;
        }
    }
    *value = option;
    return -1;
}
