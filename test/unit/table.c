/* The table from addresses to words. */
#include "os/table.h"

#include <criterion/criterion.h>

TestSuite(table, .timeout = 120);

Test(table, one_that_is_nearly_emptied_shrinks_and_keeps_its_entries)
{
    enum { KEYS = 10000, LEFT = 5 };
    static char keys[KEYS];
    address_table table = {0};
    for (size_t i = 0; i < KEYS; i++)
        table_insert(&table, &keys[i])->value = i;
    for (size_t i = LEFT; i < KEYS; i++)
        table_remove(&table, table_find(&table, &keys[i]));
    table_shrink(&table);
    cr_assert_leq(table.capacity, 4 * (size_t)LEFT);
    for (size_t i = 0; i < LEFT; i++)
        cr_assert_eq(table_find(&table, &keys[i])->value, i);
    table_clear(&table);
}
