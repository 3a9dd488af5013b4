// What the macros of `<obstack.h>` leave to the library.

#include <obstack.h>

#undef obstack_free

typedef struct _obstack_chunk Chunk;

static char *aligned(const struct obstack *stack, char *address) {
    return address + (-(size_t)address & stack->alignment_mask);
}

static void push_chunk(struct obstack *stack, size_t size) {
    Chunk *chunk = ((void *(*)(size_t))stack->chunkfun)(size);
    if (!chunk) __forebode_unsupported("an obstack that runs out of memory");
    chunk->prev = stack->chunk;
    stack->chunk = chunk;
    stack->chunk_limit = chunk->limit = (char *)chunk + size;
    stack->object_base = stack->next_free = aligned(stack, chunk->contents);
}

int _obstack_begin(struct obstack *stack, int size, int alignment, void *(*allocate)(long),
                   void (*release)(void *)) {
    *stack = (struct obstack){.chunk_size = size ?: 4064,
                              .alignment_mask = (alignment ?: 16) - 1,
                              .chunkfun = (void *)allocate,
                              .freefun = (void *)release};
    push_chunk(stack, stack->chunk_size);
    return 1;
}

// Moves the growing object to a chunk that has room for `more`.
void _obstack_newchunk(struct obstack *stack, int more) {
    char *object = stack->object_base;
    size_t size = stack->next_free - object,
           needed = sizeof(Chunk) + stack->alignment_mask + size + size / 2 + more;
    push_chunk(stack, needed > stack->chunk_size ? needed : stack->chunk_size);
    stack->next_free = mempcpy(stack->object_base, object, size);
}

void obstack_free(struct obstack *stack, void *object) {
    Chunk *chunk = stack->chunk;
    while (chunk && (object <= (void *)chunk || object > (void *)chunk->limit)) {
        Chunk *older = chunk->prev;
        ((void (*)(void *))stack->freefun)(chunk);
        chunk = older;
    }
    if (!chunk && object) abort();
    if (!chunk) return;
    stack->chunk = chunk;
    stack->chunk_limit = chunk->limit;
    stack->object_base = stack->next_free = object;
}

void _obstack_free(struct obstack *stack, void *object) { obstack_free(stack, object); }

int _obstack_memory_used(struct obstack *stack) {
    int size = 0;
    for (Chunk *chunk = stack->chunk; chunk; chunk = chunk->prev)
        size += chunk->limit - (char *)chunk;
    return size;
}
