/* Errors, native memory and backtraces. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "os/backtrace.h"
#include "os/base.h"
#include "os/error.h"
#include "os/native.h"
#include "os/symbols.h"

TestSuite(os, .timeout = 120);

Test(os, an_error_is_one_plain_line)
{
    tn_error error;
    fail(&error, TN_IO_ERROR, "<%s>", "a\nb\033[2J\xc2\x9b\u00e9");
    cr_assert_eq(error.status, TN_IO_ERROR);
    cr_assert_str_eq(error.message, "<a?b?[2J?\?\u00e9>");
    fail(&error, TN_BAD_FLAG, "in %.2s", error.message);
    cr_assert_str_eq(error.message, "in <a");
}

Test(os, a_long_error_is_cut_between_characters)
{
    tn_error error;
    fail(&error, TN_BAD_FLAG, "%251s\u20ac\u20ac\u20ac", "x");
    cr_assert_str_eq(error.message + 250, "x...");
}

Test(os, a_fatal_error_aborts, .init = cr_redirect_stderr, .signal = SIGABRT)
{
    fatal("slot %d is corrupt", 3);
}

Test(os, native_blocks_are_aligned_and_zeroed)
{
    for (size_t size = 0; size < 300; size++) {
        char *dirty = native_alloc(size);
        cr_assert(dirty && (uintptr_t)dirty % 16 == 0);
        native_free(memset(dirty, 0xff, size));
        char *clean = native_alloc_zeroed(size);
        cr_assert(clean && (uintptr_t)clean % 16 == 0 && !memchr(clean, 0xff, size));
        native_free(clean);
    }
    native_free(nullptr);
}

Test(os, a_native_block_survives_growth_and_its_failure, .init = cr_redirect_stderr)
{
    char *block = memcpy(native_realloc(nullptr, 5), "kept", 5);
    block = native_realloc(block, MIB);
    cr_assert_null(native_realloc(block, SIZE_MAX / 2));
    cr_assert_null(native_alloc(SIZE_MAX));
    cr_assert_str_eq(block, "kept");
    block = native_realloc(block, 0);
    cr_assert_not_null(block);
    native_free(block);
}

static NEVER_INLINE void print_from_a_static_function(FILE *out)
{
    backtrace_print(out);
    fclose(out);
}

Test(os, a_backtrace_names_static_functions)
{
    char *text;
    size_t size;
    print_from_a_static_function(open_memstream(&text, &size));
    cr_assert(strstr(text, " print_from_a_static_function\n"), "%s", text);
    free(text);
}

Test(os, a_frame_without_a_name_is_an_address)
{
    char name[64];
    symbolize_frame((void *)0x1230, name, sizeof name);
    cr_assert_str_eq(name, "0x1230");
}
