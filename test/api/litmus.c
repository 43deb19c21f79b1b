/* The memory model's promises, as small racing programs, run while objects move. Hardware that
 * orders more than it must can pass them wrongly; ThreadSanitizer checks the orders themselves. */
#include <sched.h>
#include <stdatomic.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"

SUITE(litmus);

enum { ROUNDS = 20000, APART = 16 }; /* slots from one cache line to another */
static void **shared;

static void open_racing_heap(void)
{
    open_heap("-Xmx16m -Xmn256k -XX:MaxTenuringThreshold=2");
    shared = keep(new_refs(1));
}

static void **slot(size_t index)
{
    return &as_refs(*shared)->at[index * APART];
}

static void let_others_run(void)
{
    static _Thread_local size_t spins;
    tn_poll(self);
    if (++spins % 256 == 0)
        sched_yield();
}

static atomic_size_t arrivals;

static void meet(size_t meeting)
{
    arrivals++;
    while (arrivals < 2 * meeting)
        let_others_run();
}

/* ---- Message passing: a volatile store publishes earlier plain writes to a volatile load ---- */

static size_t message;

static void pass_messages(size_t index)
{
    for (size_t turn = index; turn < ROUNDS / 10; turn += 2) {
        for (void *flag; turn > 0 && (!(flag = tn_load_volatile(slot(0))) || id_of(flag) != turn);)
            let_others_run();
        cr_assert_eq(message, turn);
        void *flag = new_node(turn + 1);
        message = turn + 1;
        tn_store_volatile(self, *shared, slot(0), flag);
    }
}

Test(litmus, a_volatile_store_publishes_what_came_before)
{
    open_racing_heap();
    run_mutators(2, pass_messages);
    cr_assert_eq(message, ROUNDS / 10);
}

/* ---- Store buffering: of two threads that each store and then load, one sees the other ---- */

enum { PAIRS = 256, PASSES = 2000 };
static char marks[PASSES]; /* Their addresses lie outside the heap, and name the passes. */
static bool saw_other[2][PASSES][PAIRS];

/* The threads take the pairs of slots in opposite orders, so as to meet at one of them. */
static void store_then_load(size_t index)
{
    for (size_t pass = 0; pass < PASSES; pass++) {
        meet(pass + 1);
        for (size_t i = 0; i < PAIRS; i++) {
            size_t pair = index == 0 ? i : PAIRS - 1 - i;
            tn_store_volatile(self, *shared, slot(2 * pair + index), &marks[pass]);
            saw_other[index][pass][pair] =
                tn_load_volatile(slot(2 * pair + 1 - index)) == &marks[pass];
        }
    }
}

Test(litmus, volatile_stores_and_loads_fall_in_one_order)
{
    open_racing_heap();
    *shared = new_refs(2 * PAIRS * APART);
    run_mutators(2, store_then_load);
    for (size_t pass = 0; pass < PASSES; pass++)
        for (size_t pair = 0; pair < PAIRS; pair++)
            cr_assert(saw_other[0][pass][pair] || saw_other[1][pass][pair], "pass %zu", pass);
}

/* ---- Atomicity: a lock-free stack loses no push ---- */

static void push_nodes(size_t index)
{
    (void)index;
    for (size_t i = 0; i < ROUNDS; i++) {
        void *fresh = new_node(0), *top = tn_load_volatile(slot(0));
        do {
            set_next(fresh, top);
            as_node(fresh)->id = top ? id_of(top) + 1 : 0;
        } while (!tn_compare_and_swap(self, *shared, slot(0), &top, fresh));
    }
}

Test(litmus, compare_and_swap_loses_no_update)
{
    open_racing_heap();
    run_mutators(4, push_nodes);
    cr_assert_gt(collection_count(), 5);
    assert_list(*slot(0), 4 * ROUNDS);
}

/* ---- Publication by a race: the reader may miss the object, but never sees it half made ---- */

static atomic_bool finished;

static void publish_or_read(size_t index)
{
    if (index == 0) {
        for (size_t i = 0; i < (is_sanitized() ? 2 : 20) * ROUNDS; i++) {
            void *garbage = new_refs(4);
            cr_assert(tn_array_fill(self, garbage, 0, 4, &garbage)); /* dirt for the next cycle */
            void *fresh = new_refs(i % 8 + 1);
            tn_store(self, *shared, slot(0), fresh);
        }
        finished = true;
    }
    while (!finished) {
        void *seen = __atomic_load_n(slot(0), __ATOMIC_CONSUME);
        if (seen) {
            const ref_array *array = as_refs(seen);
            cr_assert(tn_class_of(self, seen) == refs_class && array->length - 1 < 8);
            cr_assert_null(array->at[array->length - 1]);
        }
        let_others_run();
    }
}

Test(litmus, a_racing_reader_sees_the_header_the_length_and_the_zeroes)
{
    open_racing_heap();
    run_mutators(3, publish_or_read);
    cr_assert_gt(collection_count(), 5);
}

/* ---- Threads that ask for a hash at once get the same one ---- */

static uint32_t hashes[2][ROUNDS];

static void take_hashes(size_t index)
{
    for (size_t i = 0; i < ROUNDS; i++) {
        if (i % 16 == 0)
            meet(i / 16 + 1);
        hashes[index][i] = tn_identity_hash(self, as_refs(*shared)->at[i]);
    }
}

Test(litmus, racing_threads_agree_on_a_hash)
{
    open_racing_heap();
    shared = keep_nodes(ROUNDS);
    run_mutators(2, take_hashes);
    cr_assert_arr_eq(hashes[0], hashes[1], sizeof hashes[0]);
}

/* ---- Threads that store into one old object at once are all remembered ---- */

static void store_into_own_elements(size_t index)
{
    for (size_t round = 0; round < 5; round++)
        for (size_t i = index; i < ROUNDS; i += 4) {
            cr_assert_eq(id_of(as_refs(*shared)->at[i]), i);
            put_node(shared, i, i);
        }
}

Test(litmus, racing_barriers_lose_no_slot)
{
    open_racing_heap();
    shared = keep_nodes(ROUNDS);
    make_old(shared);
    run_mutators(4, store_into_own_elements);
    assert_heap_is_sound();
    cr_assert_eq(count_nodes(*shared), ROUNDS);
}
