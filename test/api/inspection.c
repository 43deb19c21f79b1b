/* tn_heap_walk, and tn_heap_verify as such. What it tells an embedder is in mistakes.c. */
#include "support/fixture.h"
#include "support/random.h"

SUITE(inspection);

typedef struct {
    size_t nodes, id_sum, large, bytes;
} census;

static void count_object(void *object, const tn_object_info *info, void *user)
{
    census *seen = user;
    seen->bytes += info->size;
    seen->large += info->large;
    if (info->cls == node_class) {
        seen->nodes++;
        seen->id_sum += ((const node *)object)->id;
    }
}

static void assert_census(size_t nodes, size_t id_sum)
{
    census seen = {0};
    cr_assert(tn_heap_walk(self, count_object, &seen));
    cr_assert(seen.nodes == nodes && seen.id_sum == id_sum && seen.large == 1);
    cr_assert_eq(seen.bytes, used_bytes());
}

Test(inspection, a_walk_meets_each_object_once_in_every_space)
{
    open_heap("-Xmx32m -Xmn8m");
    keep_nodes(2000);
    collect_full();
    keep(new_node(5));
    collect_young();
    new_node(7);
    assert_census(2002, 1999 * 2000 / 2 + 5 + 7);
    collect_full();
    assert_census(2001, 1999 * 2000 / 2 + 5);
}

Test(inspection, a_walk_needs_a_callback)
{
    open_heap("-Xmx8m");
    cr_assert_not(tn_heap_walk(self, NULL, NULL));
    assert_error(TN_BAD_ARGUMENT, "tn_heap_walk");
}

/* Damages one word at a time, headers and lengths included, and mends it again. */
Test(inspection, no_damage_crashes_the_verifier_or_outlasts_its_repair)
{
    enum { NODES = 100, ROUNDS = 3000 };
    open_heap("-Xmx8m");
    void **array = keep_nodes(NODES);
    collect_full();
    for (size_t i = 0; i < NODES; i += 2)
        put_node(array, i, i);
    random_source dice = {1};
    size_t faults = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t index = random_below(&dice, NODES + 20);
        void *victim = index < NODES ? as_refs(*array)->at[index] : *array;
        uint64_t *word = (uint64_t *)tn_deref(victim) + random_below(&dice, 3) - 1;
        uint64_t intact = *word;
        const uint64_t damage[] = {random_word(&dice), 0,
                                   intact ^ (uint64_t)1 << random_below(&dice, 64),
                                   (uintptr_t)victim + random_below(&dice, 64 * MIB)};
        *word = damage[round % COUNT_OF(damage)];
        faults += !tn_heap_verify(self);
        *word = intact;
        assert_heap_is_sound();
    }
    cr_assert_gt(faults, ROUNDS / 3);
    collect_full();
    cr_assert_eq(count_nodes(*array), NODES);
}
