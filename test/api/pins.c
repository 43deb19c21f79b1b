/* Pinned objects, and the regions that they keep. */
#include "support/clock.h"
#include "support/fixture.h"
#include "support/mutators.h"
#include "support/random.h"

SUITE(pins);

static void *pinned(void *reference)
{
    cr_assert(tn_pin(self, reference), "%s", tn_last_error(self)->message);
    return reference;
}

Test(pins, a_pin_keeps_an_object_in_place_and_what_it_refers_to_alive)
{
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap(MOVING_HEAP " %s", policies[p]);
        void *list = pinned(new_list(100));
        const void *place = tn_deref(list);
        uint32_t hash = tn_identity_hash(self, list);
        for (size_t round = 0; round < 24; round++) {
            make_garbage(100 * KIB);
            tn_collect(self, round < 20 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
            cr_assert(tn_deref(list) == place && tn_identity_hash(self, list) == hash);
            assert_list(list, 100);
        }
    }
}

Test(pins, neighbours_of_a_pin_still_move_and_die)
{
    open_heap("-Xmx16m -Xmn4m");
    new_mortal(0);
    pinned(new_mortal(1));
    void **neighbour = keep(new_mortal(2));
    new_mortal(3);
    const void *place = tn_deref(*neighbour);
    collect_young();
    cr_assert_eq(death_count(), 2);
    cr_assert(id_of(*neighbour) == 2 && tn_deref(*neighbour) != place);
}

static void *shared_pin;

static void unpin_shared(size_t index)
{
    (void)index;
    tn_unpin(self, shared_pin);
    cr_assert_eq(tn_last_error(self)->status, TN_OK);
}

Test(pins, pins_nest_and_any_thread_may_unpin)
{
    open_heap(MOVING_HEAP);
    shared_pin = new_mortal(0);
    for (size_t i = 0; i < 70003; i++)
        pinned(shared_pin);
    for (size_t i = 0; i < 70000; i++)
        tn_unpin(self, shared_pin);
    run_mutators(2, unpin_shared);
    collect_full();
    cr_assert(death_count() == 0 && id_of(shared_pin) == 0);
    run_mutators(1, unpin_shared);
    collect_full();
    cr_assert_eq(death_count(), 1);
}

Test(pins, an_unpinned_object_moves_again_and_cannot_be_unpinned_twice)
{
    open_heap(MOVING_HEAP);
    void **root = keep(pinned(new_node(0)));
    const void *place = tn_deref(*root);
    collect_young();
    tn_unpin(self, *root);
    cr_assert_eq(tn_last_error(self)->status, TN_OK);
    tn_unpin(self, *root);
    assert_error(TN_BAD_ARGUMENT, "pin");
    collect_full();
    cr_assert(id_of(*root) == 0 && tn_deref(*root) != place);
}

Test(pins, a_pinned_survivor_is_promoted_in_place)
{
    open_heap("-Xmx16m -Xmn1m -XX:MaxTenuringThreshold=3 -XX:+VerifyBeforeGC");
    void *pin = pinned(new_refs(64));
    for (size_t round = 0; round < TN_MAX_AGE + 4; round++) {
        for (size_t i = 0; i < 64; i++) { /* Some land in the gaps beside the pin. */
            put_node(&pin, i, i);
            make_garbage(8 * KIB);
        }
        collect_young();
        assert_heap_is_sound();
        cr_assert_eq(count_nodes(pin), 64);
        cr_assert(is_old(pin));
    }
}

Test(pins, the_gaps_between_scattered_pins_are_reused)
{
    enum { PINS = 1000 }; /* far more than the heap has regions */
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap("-Xmx8m %s", policies[p]);
        void *pins[PINS];
        for (size_t i = 0; i < PINS; i++) {
            pins[i] = pinned(new_node(i));
            make_garbage(60 * KIB);
        }
        cr_assert_lt(collection_count(), 400, "%zu collections", (size_t)collection_count());
        size_t filled = fill_heap(keep(NULL), 126) * KIB;
        /* A gap may waste two objects' room, and the fixed policy's old never gets Eden's share. */
        cr_assert_gt(filled, 5 * MIB, "%s: %zu KiB", policies[p], filled / KIB);
        for (size_t i = 0; i < PINS; i++)
            cr_assert_eq(id_of(pins[i]), i);
    }
}

Test(pins, eden_uses_the_chunks_between_pins_before_the_last_free_regions)
{
    enum { PINS = 20000, SPACING = 400 };
    static void *pins[PINS];
    open_heap("-Xmx8m -XX:+VerifyBeforeGC -XX:+VerifyAfterGC");
    for (size_t i = 0; i < PINS; i++) {
        pins[i] = pinned(new_node(i));
        make_garbage(SPACING);
    }
    collect_full();
    size_t before = collection_count();
    void **nodes = keep_nodes(1000);
    make_garbage(64 * MIB);
    cr_assert_lt(collection_count() - before, 300, "Eden is at least 256 KiB on any machine");
    cr_assert_eq(count_nodes(*nodes), 1000);
    for (size_t i = 0; i < PINS; i++)
        cr_assert_eq(id_of(pins[i]), i);
}

Test(pins, objects_slide_around_pins_at_every_distance)
{
    enum { NODES = 20000 };
    static const void *places[NODES];
    for (size_t stride = 1; stride < 5000; stride = stride * 5 + 2) {
        open_heap(MOVING_HEAP " -XX:ParallelGCThreads=3");
        void **nodes = keep_nodes(NODES);
        collect_full();
        for (size_t i = 0; i < NODES; i++)
            if (i % stride == 0)
                places[i] = tn_deref(pinned(as_refs(*nodes)->at[i]));
            else if (i % 3)
                set_element(*nodes, i, NULL);
        size_t count = count_nodes(*nodes);
        collect_full();
        cr_assert_eq(count_nodes(*nodes), count);
        for (size_t i = 0; i < NODES; i += stride)
            cr_assert_eq(tn_deref(as_refs(*nodes)->at[i]), places[i]);
    }
}

enum { SHARED_NODES = 3 * 2048 }; /* three regions' worth */
static void **shared_nodes;

static void pin_at_random(size_t index)
{
    random_source random = {index};
    for (size_t round = 0; round < 15; round++) {
        struct {
            void *reference;
            const node *bytes;
            size_t id;
        } held[200];
        for (size_t i = 0; i < COUNT_OF(held); i++) {
            held[i].id = random_below(&random, SHARED_NODES);
            held[i].reference = pinned(as_refs(*shared_nodes)->at[held[i].id]);
            held[i].bytes = as_node(held[i].reference);
            tn_poll(self);
        }
        collect_full();
        for (size_t i = 0; i < COUNT_OF(held); i++) {
            cr_assert(held[i].bytes == as_node(as_refs(*shared_nodes)->at[held[i].id]));
            cr_assert_eq(held[i].bytes->id, held[i].id);
            tn_unpin(self, held[i].reference);
            tn_poll(self);
        }
    }
    cr_assert_eq(tn_last_error(self)->status, TN_OK);
}

Test(pins, threads_pin_and_unpin_during_full_collections)
{
    open_heap(MOVING_HEAP " -XX:-VerifyBeforeGC");
    shared_nodes = keep_nodes(SHARED_NODES);
    run_mutators(4, pin_at_random);
    cr_assert_eq(count_nodes(*shared_nodes), SHARED_NODES);
}

Test(pins, objects_that_are_pinned_briefly_die_young)
{
    enum { RING_LENGTH = 64 };
    open_heap("-Xmx16m -XX:+VerifyAfterGC");
    void **ring = keep(new_refs(RING_LENGTH));
    make_old(ring);
    uint64_t promoted_bytes = heap_stats().promoted_bytes;
    for (size_t i = 0; i < 20 * RING_LENGTH; i++) {
        tn_unpin(self, as_refs(*ring)->at[i % RING_LENGTH]);
        put_node(ring, i % RING_LENGTH, i % RING_LENGTH);
        pinned(as_refs(*ring)->at[i % RING_LENGTH]);
        if (i % (RING_LENGTH / 8) == 0)
            collect_young();
    }
    cr_assert_eq(count_nodes(*ring), RING_LENGTH);
    cr_assert_eq(heap_stats().promoted_bytes, promoted_bytes);
}

Test(pins, many_pins_are_promoted_at_once)
{
    enum { PIN_COUNT = 3000 };
    open_heap("-Xmx16m -XX:+VerifyAfterGC");
    void **nodes = keep_nodes(PIN_COUNT);
    cr_assert_not(is_old(as_refs(*nodes)->at[0]));
    for (size_t i = 0; i < PIN_COUNT; i++)
        pinned(as_refs(*nodes)->at[i]);
    collect_young();
    cr_assert(is_old(as_refs(*nodes)->at[0]) && is_old(as_refs(*nodes)->at[PIN_COUNT - 1]));
    cr_assert_eq(count_nodes(*nodes), PIN_COUNT);
}

/* Spread evenly, the pins would leave no chunk for the longest arrays. */
Test(pins, rotating_pins_leave_chunks_for_short_lived_arrays)
{
    enum { RING_LENGTH = 4000, ARRAYS_PER_PIN = 4, MAX_LENGTH = 4 * KIB };
    open_heap("-Xmx4m");
    void **ring = keep(new_refs(RING_LENGTH));
    random_source source = {};
    for (size_t step = 0; step < 4 * RING_LENGTH; step++) {
        size_t index = step % RING_LENGTH;
        tn_unpin(self, as_refs(*ring)->at[index]);
        put_node(ring, index, index);
        pinned(as_refs(*ring)->at[index]);
        for (size_t i = 0; i < ARRAYS_PER_PIN; i++)
            new_bytes(random_below(&source, MAX_LENGTH));
    }
    assert_heap_is_sound();
    cr_assert_eq(count_nodes(*ring), RING_LENGTH);
}

Test(pins, the_chunks_between_brief_pins_join_when_those_die)
{
    enum { PIN_COUNT = 32, GAP_LENGTH = KIB, WIDE_LENGTH = 6 * KIB, WIDE_COUNT = 16 };
    use_virtual_clock();
    open_heap("-Xmx16m -XX:+VerifyAfterGC");
    void *pins[PIN_COUNT];
    for (size_t i = 0; i < PIN_COUNT; i++) {
        pins[i] = pinned(new_bytes(1));
        new_bytes(GAP_LENGTH);
    }
    uintptr_t first = (uintptr_t)tn_deref(pins[0]);
    uintptr_t last = (uintptr_t)tn_deref(pins[PIN_COUNT - 1]);
    collect_young();
    for (size_t i = 1; i < PIN_COUNT; i++) /* Without any pin, Eden would prefer a whole region. */
        tn_unpin(self, pins[i]);
    collect_young();
    size_t reused_count = 0;
    for (size_t i = 0; i < WIDE_COUNT; i++) {
        uintptr_t address = (uintptr_t)tn_deref(new_bytes(WIDE_LENGTH));
        reused_count += address > first && address < last;
    }
    cr_assert_gt(reused_count, 0);
    cr_assert_eq(heap_stats().full_collections, 0);
}
