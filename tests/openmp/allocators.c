// An allocator keeps its alignment and the size of its pool, whichever threads use it.
#include <assert.h>
#include <omp.h>
#include <stdint.h>

int main(void) {
    omp_alloctrait_t traits[] = {
        {omp_atk_alignment, 256}, {omp_atk_pool_size, 3000}, {omp_atk_fallback, omp_atv_null_fb}};
    omp_allocator_handle_t pool = omp_init_allocator(omp_default_mem_space, 3, traits);
    char *blocks[2];
#pragma omp parallel num_threads(2)
    blocks[omp_get_thread_num()] = omp_calloc(2, 1000, pool);
    assert(!blocks[0] != !blocks[1]);

    char *block = blocks[0] ? blocks[0] : blocks[1];
    assert((uintptr_t)block % 256 == 0 && block[1999] == 0);
    block[7] = 7;
    block = omp_realloc(block, 5000, omp_default_mem_alloc, pool);
    assert(block[7] == 7);
    omp_free(block, omp_null_allocator);

    omp_set_default_allocator(pool);
    block = omp_alloc(2000, omp_null_allocator);
    assert(block && !omp_alloc(2000, omp_null_allocator));
    omp_free(block, pool);
    omp_destroy_allocator(pool);
}
