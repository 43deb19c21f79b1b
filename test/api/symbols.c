/* A weak table of the runtime's own, some of whose entries are roots as well. */
#include <stdlib.h>
#include <string.h>

#include "support/fixture.h"
#include "support/process.h"

SUITE(symbols);

enum { SYMBOLS = 64, KEYWORDS = 16 };

static void *symbols[SYMBOLS];
static void *as_swept[SYMBOLS];

static void visit_keywords(tn_visitor *visitor, void *user)
{
    (void)user;
    for (size_t i = 0; i < KEYWORDS; i++)
        tn_visit(visitor, &symbols[i]);
}

static void sweep_symbols(tn_visitor *visitor, void *user)
{
    (void)user;
    for (size_t report = 0; report < 2; report++)
        for (size_t i = 0; i < SYMBOLS; i++)
            as_swept[i] = symbols[i] = tn_survives(visitor, &symbols[i]) ? symbols[i] : NULL;
}

Test(symbols, sweep_weak_sees_the_final_address_in_a_slot_that_is_also_a_root)
{
    open_heap_with((tn_config){.flags = "-Xmx16m -XX:+StressGC -XX:StressInterval=100000000",
                               .visit_roots = visit_keywords,
                               .sweep_weak = sweep_symbols});
    for (size_t i = 0; i < SYMBOLS; i++)
        symbols[i] = new_node(i);
    collect_full();
    for (size_t i = 0; i < SYMBOLS; i++) {
        cr_assert_eq(as_swept[i], symbols[i]);
        cr_assert(i < KEYWORDS ? id_of(symbols[i]) == i : symbols[i] == NULL);
    }
}

enum { MANY = 300000 };

static void **many;
static size_t resident_in_sweep;

static void sweep_many(tn_visitor *visitor, void *user)
{
    (void)user;
    for (size_t i = 0; many && i < MANY; i++)
        if (!tn_survives(visitor, &many[i]))
            many[i] = NULL;
    resident_in_sweep = resident_bytes();
}

Test(symbols, sweeping_a_big_table_takes_about_as_much_memory_as_the_table)
{
    open_heap_with((tn_config){.flags = "-Xmx64m -Xmn48m", .sweep_weak = sweep_many});
    void **array = keep(new_refs(MANY));
    for (size_t i = 0; i < MANY; i++) {
        new_node(0);
        put_node(array, i, i);
    }
    many = memcpy(malloc(MANY * sizeof *many), as_refs(*array)->at, MANY * sizeof *many);
    size_t resident = resident_bytes();
    collect_full();
    cr_assert(is_sanitized() || resident_in_sweep < resident + 8 * MIB);
    cr_assert_arr_eq(many, as_refs(*array)->at, MANY * sizeof *many);
    free(many);
}
