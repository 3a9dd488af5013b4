// What ThreadSanitizer's instrumentation calls, so that the executable that wrote a log can also be
// run. Its notes of accesses do nothing, because the access itself follows each of them.

#include <stddef.h>
#include <stdint.h>

#define WEAK __attribute__((weak))

WEAK void __tsan_init(void) {}
WEAK void __tsan_func_entry(void *caller) {}
WEAK void __tsan_func_exit(void) {}
WEAK void __tsan_ignore_thread_begin(void) {}
WEAK void __tsan_ignore_thread_end(void) {}
WEAK void __tsan_vptr_read(void *at) {}
WEAK void __tsan_vptr_update(void *at, void *value) {}

#define NOTES(size)                                                                                \
    WEAK void __tsan_read##size(void *at) {}                                                       \
    WEAK void __tsan_write##size(void *at) {}                                                      \
    WEAK void __tsan_unaligned_read##size(void *at) {}                                             \
    WEAK void __tsan_unaligned_write##size(void *at) {}

NOTES(1)
NOTES(2)
NOTES(4)
NOTES(8)
NOTES(16)

// These take the place of the operation.

WEAK void *__tsan_memcpy(void *to, const void *from, size_t size) {
    return __builtin_memcpy(to, from, size);
}

WEAK void *__tsan_memmove(void *to, const void *from, size_t size) {
    return __builtin_memmove(to, from, size);
}

WEAK void *__tsan_memset(void *to, int byte, size_t size) {
    return __builtin_memset(to, byte, size);
}

WEAK void __tsan_atomic_thread_fence(int order) { __atomic_thread_fence(order); }
WEAK void __tsan_atomic_signal_fence(int order) {}

#define UPDATE(bits, type, name, builtin)                                                          \
    WEAK type __tsan_atomic##bits##_##name(type *at, type value, int order) {                      \
        return builtin(at, value, order);                                                          \
    }

#define ATOMICS(bits, type)                                                                        \
    WEAK type __tsan_atomic##bits##_load(type *at, int order) {                                    \
        return __atomic_load_n(at, order);                                                         \
    }                                                                                              \
    WEAK void __tsan_atomic##bits##_store(type *at, type value, int order) {                       \
        __atomic_store_n(at, value, order);                                                        \
    }                                                                                              \
    WEAK type __tsan_atomic##bits##_compare_exchange_val(type *at, type old, type value,           \
                                                         int order, int failure) {                 \
        __atomic_compare_exchange_n(at, &old, value, 0, order, failure);                           \
        return old;                                                                                \
    }                                                                                              \
    UPDATE(bits, type, exchange, __atomic_exchange_n)                                              \
    UPDATE(bits, type, fetch_add, __atomic_fetch_add)                                              \
    UPDATE(bits, type, fetch_sub, __atomic_fetch_sub)                                              \
    UPDATE(bits, type, fetch_and, __atomic_fetch_and)                                              \
    UPDATE(bits, type, fetch_or, __atomic_fetch_or)                                                \
    UPDATE(bits, type, fetch_xor, __atomic_fetch_xor)                                              \
    UPDATE(bits, type, fetch_nand, __atomic_fetch_nand)

ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)
