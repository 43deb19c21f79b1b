/* Ephemerons: a value that lives as long as its key. */
#include <stdlib.h>

#include "support/fixture.h"
#include "support/process.h"
#include "support/random.h"

SUITE(ephemerons);

Test(ephemerons, a_value_that_refers_to_its_key_does_not_keep_it)
{
    for (tn_collection kind = TN_COLLECT_YOUNG; kind <= TN_COLLECT_FULL; kind++) {
        open_heap(MOVING_FIXED_HEAP);
        void **key = keep(new_mortal(0));
        void *value = new_mortal(1);
        as_node(value)->next = *key;
        void **ephemeron = keep(tn_ephemeron_new(self, *key, value));
        tn_collect(self, kind);
        cr_assert_eq(tn_ephemeron_key(self, *ephemeron), *key);
        cr_assert_eq(as_node(tn_ephemeron_value(self, *ephemeron))->next, *key);

        *key = NULL;
        tn_collect(self, kind);
        cr_assert(!tn_ephemeron_key(self, *ephemeron) && !tn_ephemeron_value(self, *ephemeron));
        cr_assert_eq(death_count(), 2);
        tn_ephemeron_set_value(self, *ephemeron, *ephemeron);
        cr_assert_null(tn_ephemeron_value(self, *ephemeron));
    }
}

Test(ephemerons, a_dead_ephemeron_keeps_nothing)
{
    open_heap(MOVING_FIXED_HEAP);
    void **key = keep(new_node(0));
    void *value = new_mortal(1);
    tn_ephemeron_new(self, *key, value);
    collect_young();
    cr_assert_eq(death_count(), 1);
}

Test(ephemerons, an_old_ephemeron_keeps_a_young_value)
{
    open_heap(MOVING_FIXED_HEAP);
    void **key = keep(new_node(0));
    void **ephemeron = keep(tn_ephemeron_new(self, *key, NULL));
    make_old(ephemeron);
    for (size_t id = 0; id < 3; id++) {
        void *value = new_mortal(id);
        tn_ephemeron_set_value(self, *ephemeron, value);
        collect_young();
        collect_young();
        cr_assert(id_of(tn_ephemeron_value(self, *ephemeron)) == id && death_count() == id);
    }
}

Test(ephemerons, a_key_outside_the_heap_never_dies)
{
    static node outside;
    open_heap(MOVING_FIXED_HEAP);
    void **ephemeron = keep(tn_ephemeron_new(self, &outside, new_list(5)));
    collect_young();
    collect_full();
    cr_assert_eq(tn_ephemeron_key(self, *ephemeron), &outside);
    assert_list(tn_ephemeron_value(self, *ephemeron), 5);
}

Test(ephemerons, a_weak_reference_to_a_kept_value_is_not_cleared)
{
    for (tn_collection kind = TN_COLLECT_YOUNG; kind <= TN_COLLECT_FULL; kind++) {
        open_heap(MOVING_FIXED_HEAP);
        void **soft_key = keep(tn_weak_new(self, new_node(0), TN_SOFT));
        void **weak = keep(tn_weak_new(self, new_node(1), TN_WEAK));
        keep(tn_ephemeron_new(self, tn_weak_get(self, *soft_key), tn_weak_get(self, *weak)));
        tn_collect(self, kind);
        cr_assert_eq(id_of(tn_weak_get(self, *weak)), 1);
    }
}

Test(ephemerons, a_large_key_may_be_reached_late)
{
    for (size_t variant = 0; variant < 4; variant++) {
        open_heap("-Xmx32m -Xmn8m");
        void **key = keep(new_node(0)), **large = keep(new_bytes(100 * KIB)),
             **pair = keep(new_refs(2));
        void *made = tn_ephemeron_new(self, *key, *large);
        set_element(*pair, variant % 2, made);
        made = new_list(3);
        made = tn_ephemeron_new(self, *large, made);
        set_element(*pair, 1 - variant % 2, made);
        *large = NULL;
        tn_collect(self, variant < 2 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
        assert_list(tn_ephemeron_value(self, as_refs(*pair)->at[1 - variant % 2]), 3);
    }
}

typedef enum { FORWARDS, BACKWARDS, SHUFFLED } order;

/* Each value is the next key. They are made, and stored, in the given order. */
static void **keep_chain(void *const *keys, size_t length, order how)
{
    random_source random = {1};
    size_t *links = calloc(length, sizeof *links);
    for (size_t i = 0; i < length; i++) {
        size_t other = how == SHUFFLED ? random_below(&random, i + 1) : i;
        links[i] = links[other];
        links[other] = how == BACKWARDS ? length - 1 - i : i;
    }
    void **chain = keep(new_refs(length));
    for (size_t i = 0; i < length; i++) {
        void **at = as_refs(*keys)->at + links[i];
        void *ephemeron = tn_ephemeron_new(self, at[0], at[1]);
        set_element(*chain, i, ephemeron);
    }
    free(links);
    return chain;
}

static size_t count_unbroken(void *chain)
{
    size_t count = 0;
    for (size_t i = 0; i < as_refs(chain)->length; i++) {
        void *key = tn_ephemeron_key(self, as_refs(chain)->at[i]);
        count += key && id_of(tn_ephemeron_value(self, as_refs(chain)->at[i])) == id_of(key) + 1;
    }
    return count;
}

/* Quadratic time on this many links would pass the timeout. */
Test(ephemerons, a_long_chain_resolves_in_any_order)
{
    const size_t length = is_sanitized() ? 20000 : 300000;
    for (order how = FORWARDS; how <= SHUFFLED; how++) {
        open_heap("-Xms256m -Xmx256m -Xmn128m -XX:SurvivorRatio=2 -XX:ParallelGCThreads=%d",
                  how + 1);
        void **keys = keep_nodes(length + 1);
        void **chain = keep_chain(keys, length, how);
        *keys = as_refs(*keys)->at[0];
        collect_young();
        cr_assert_eq(count_unbroken(*chain), length);
        collect_full();
        cr_assert_eq(count_unbroken(*chain), length);
        *keys = NULL;
        collect_full();
        cr_assert_eq(count_unbroken(*chain), 0);
    }
}

Test(ephemerons, many_may_wait_for_one_key)
{
    const size_t count = is_sanitized() ? 20000 : 200000;
    open_heap("-Xms128m -Xmx128m -Xmn64m");
    void **key = keep(new_node(0));
    void **waiting = keep(new_refs(count));
    for (size_t i = 0; i < count; i++) {
        void *value = new_node(1);
        void *ephemeron = tn_ephemeron_new(self, *key, value);
        set_element(*waiting, i, ephemeron);
    }
    void **outer_key = keep(new_node(0));
    *key = tn_ephemeron_new(self, *outer_key, *key);
    collect_young();
    collect_full();
    cr_assert_eq(count_unbroken(*waiting), count);
}
