/* Linked into every suite. Left alone, Criterion passes a test that a sanitizer has reported. */
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the runtimes' names
const char *__asan_default_options(void);
const char *__tsan_default_options(void);
const char *__ubsan_default_options(void);

const char *__asan_default_options(void)
{
    return "abort_on_error=1:allocator_may_return_null=1";
}

const char *__tsan_default_options(void)
{
    return "halt_on_error=1:allocator_may_return_null=1:die_after_fork=0";
}

const char *__ubsan_default_options(void)
{
    return "abort_on_error=1:print_stacktrace=1";
}
// NOLINTEND(bugprone-reserved-identifier)

#if defined(TN_THREAD_SANITIZER) && defined(__x86_64__)
/* Criterion's sandbox maps memory at an address drawn from rand_r, which tests therefore must not
 * use. These values put it near 0x550000000000, where ThreadSanitizer allows it. */
int rand_r(unsigned *seed)
{
    return (int)(0x350000 + (++*seed & 0xfff));
}
#endif
