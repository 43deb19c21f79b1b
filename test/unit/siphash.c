#include <criterion/criterion.h>

#include "os/siphash.h"

TestSuite(siphash, .timeout = 120);

/* Python's hash() of a bytes object is SipHash-1-3, and PYTHONHASHSEED=0 makes its key zero. */
Test(siphash, agrees_with_another_implementation)
{
    hash_secret secret = {0};
    cr_assert_eq(siphash(&secret, "abc", 3), 0xC03BC3A0042630F2U);
    cr_assert_eq(siphash(&secret, "java/lang/Object", 16), 0xA39C8BC72B0F4C8CU);
    cr_assert_eq(siphash(&secret, "java/lang/StringBuilder", 23), 0xCB1EAD792BE2F4CAU);
    for (size_t i = 0; i < COUNT_OF(secret.words); i++) {
        secret = (hash_secret){0};
        secret.words[i] = 1;
        cr_assert_neq(siphash(&secret, "abc", 3), 0xC03BC3A0042630F2U);
    }
}
