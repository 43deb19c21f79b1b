/* Finding objects in a world, and changing their slots in heap and model together. */
#include "world.h"

enum { PICK_TRIES = 6, LONGEST_WALK = 10 };

/* Follows a random strong edge, or stays if it leads nowhere. */
static object follow(world *w, object from)
{
    record *loader = from.record->stands_for ? from.record->stands_for : from.record->loader;
    if (loader && chance(w, 3))
        return (object){loader, NULL};
    if (from.record->slot_count == 0)
        return from;
    object to = read_slot(w, from, below(w, from.record->slot_count));
    return to.record ? to : from;
}

object pick(world *w, unsigned shapes)
{
    for (size_t try = 0; try < PICK_TRIES; try++) {
        object found = {0};
        object at = {w->roots, NULL};
        for (size_t left = 1 + below(w, LONGEST_WALK); left > 0; left--) {
            at = follow(w, at);
            if (is_one_of(at.record, shapes))
                found = at;
        }
        if (found.record)
            return found;
    }
    return (object){0};
}

void hold(world *w, object *local)
{
    const run_plan *plan = &w->run->plan;
    if (!plan->scan_stacks && !plan->collect_only_at_polls)
        tn_root_push(w->thread, &local->reference);
}

/* A word that the collector must leave alone. */
static uint64_t inert_word(world *w, slot destination)
{
    const value_style *style = w->run->plan.style;
    void *outside = chance(w, 2) || destination.is_compressed ? NULL : w;
    if (!destination.tagged)
        return (uintptr_t)outside;
    size_t choice = below(w, 6);
    if (chance(w, 2))
        return box(style, outside, choice);
    return lookalike(style, pick(w, UNIQUE).reference, choice);
}

filling filling_for(world *w, slot destination, object target)
{
    uint64_t bits = !target.record       ? inert_word(w, destination)
                    : destination.tagged ? box(w->run->plan.style, NULL, below(w, 6))
                                         : 0;
    return (filling){{target.record, bits}, (uintptr_t)target.reference | bits};
}

static void store_value(world *w, object owner, tn_value *address, tn_value value)
{
    tn_value expected = *address;
    if (owner.record->shape == LOADER)
        tn_store_static_value(w->thread, owner.record->cls, address, value);
    else if (chance(w, 16))
        tn_store_volatile_value(w->thread, owner.reference, address, value);
    else if (chance(w, 16))
        REQUIRE(tn_compare_and_swap_value(w->thread, owner.reference, address, &expected, value),
                "a swap failed with no rival");
    else
        tn_store_value(w->thread, owner.reference, address, value);
}

static void store_reference(world *w, object owner, void *address, void *reference)
{
    void *expected = tn_load_volatile(address);
    if (owner.record->shape == LOADER)
        tn_store_static(w->thread, owner.record->cls, address, reference);
    else if (chance(w, 16))
        tn_store_volatile(w->thread, owner.reference, address, reference);
    else if (chance(w, 16))
        REQUIRE(tn_compare_and_swap(w->thread, owner.reference, address, &expected, reference),
                "a swap failed with no rival");
    else
        tn_store(w->thread, owner.reference, address, reference);
}

static void store_compressed(world *w, object owner, tn_ref32 *address, void *reference)
{
    void *expected = tn_load_volatile32(address);
    if (chance(w, 16))
        tn_store_volatile32(w->thread, owner.reference, address, reference);
    else if (chance(w, 16))
        REQUIRE(tn_compare_and_swap32(w->thread, owner.reference, address, &expected, reference),
                "tn_compare_and_swap32 failed without contention");
    else
        tn_store32(w->thread, owner.reference, address, reference);
}

/* Atomic, as concurrent_marking requires. */
void store_word(slot destination, uint64_t word)
{
    if (destination.is_compressed)
        __atomic_store_n(&((tn_ref32 *)destination.address)->bits, tn_encode32((void *)word).bits,
                         __ATOMIC_RELEASE);
    else
        __atomic_store_n((tn_any_word *)destination.address, word, __ATOMIC_RELEASE);
}

void write_slot(world *w, object owner, size_t index, object target)
{
    slot place = slot_of(w, owner, index);
    filling contents = filling_for(w, place, target);
    owner.record->slots[index] = contents.model;
    if (owner.record->shape == ROOTS) {
        store_word(place, contents.word);
    } else if (owner.record->shape != LOADER && chance(w, 32)) {
        store_word(place, contents.word);
        tn_touch(w->thread, owner.reference);
    } else if (place.is_compressed) {
        store_compressed(w, owner, place.address, (void *)contents.word);
    } else if (place.tagged) {
        store_value(w, owner, place.address, contents.word);
    } else {
        store_reference(w, owner, place.address, (void *)(uintptr_t)contents.word);
    }
}

void link_in(world *w, object fresh)
{
    if (!fresh.record)
        return;
    object owner = pick(w, WITH_SLOTS);
    if (!owner.record || owner.record->slot_count == 0 || chance(w, 16))
        owner = (object){w->roots, NULL};
    size_t index = below(w, owner.record->slot_count);
    if (fresh.record->slot_count > 0)
        write_slot(w, fresh, below(w, fresh.record->slot_count), read_slot(w, owner, index));
    write_slot(w, owner, index, fresh);
}
