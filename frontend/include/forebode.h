/* What a program can tell forebode about itself. Built natively, all of this does nothing, but for
 * forebode_assert, which aborts. */

#ifndef FOREBODE_H
#define FOREBODE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Only forebode defines these. */
__attribute__((weak)) void __forebode_symbolic(volatile void *, __SIZE_TYPE__, const char *);
__attribute__((weak)) void __forebode_assume(int);
__attribute__((weak)) void __forebode_fail(const char *);
__attribute__((weak)) void __forebode_release(const volatile void *);
__attribute__((weak)) void __forebode_acquire(const volatile void *);

#ifdef __cplusplus
}
#endif

#define FOREBODE_CALL(function, ...) (function ? function(__VA_ARGS__) : (void)0)

/* These bytes are input: their present values are tried first, and then others. */
#define forebode_symbolic(address, size, name) FOREBODE_CALL(__forebode_symbolic, address, size, name)

/* A run in which this is false does not count. */
#define forebode_assume(condition) FOREBODE_CALL(__forebode_assume, !!(condition))

/* An assertion that NDEBUG does not remove. */
#define forebode_assert(condition) \
    ((condition) ? (void)0 : (FOREBODE_CALL(__forebode_fail, #condition), __builtin_abort()))

/* What a thread did before it releases an address is ordered before what any thread does after it
 * later acquires that address. */
#define forebode_release(address) FOREBODE_CALL(__forebode_release, address)
#define forebode_acquire(address) FOREBODE_CALL(__forebode_acquire, address)

#endif
