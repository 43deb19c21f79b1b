/* Faults that only the library could make, planted one at a time in a heap that has some of
 * everything. The embedder's faults are in test/api/mistakes.c. */
#include <criterion/criterion.h>

#include "runtime/heap.h"

static tn_heap *heap;
static tn_thread *thread;
static heap_spaces *spaces;
static object *old, *young, *large, *weak;
static void *young_reference;

static void destroy_heap(void)
{
    tn_heap_destroy(heap);
}

static void create_heap(void)
{
    static const tn_layout layout = {.name = "refs", .size = WORD, .element = TN_REF};
    tn_config config = {.flags = "-Xmx8m", .ignore_environment = true};
    heap = tn_heap_create_for(&config, nullptr, TN_ABI_VERSION, TN_HANDLE_REFERENCES);
    thread = tn_attach(heap);
    spaces = &heap->spaces;
    const tn_class *cls = tn_class_define(thread, &layout);
    void **root = tn_global_new(thread, tn_try_new(thread, cls, 1));
    tn_collect(thread, TN_COLLECT_FULL);
    young_reference = tn_try_new(thread, cls, 1);
    cr_assert(tn_finalize_later(thread, young_reference));
    old = tn_bytes_of(thread, *root);
    young = tn_bytes_of(thread, young_reference);
    large = tn_bytes_of(thread, tn_try_new(thread, cls, 10000));
    weak = tn_bytes_of(thread, tn_try_new(thread, heap->weak_class, 0));
    cr_assert(tn_heap_verify(thread), "%s", thread->error.message);
}

TestSuite(verifier, .init = create_heap, .fini = destroy_heap, .timeout = 120);

static void assert_fault(const char *text)
{
    cr_assert_not(tn_heap_verify(thread), "nothing found, but expected \"%s\"", text);
    cr_assert(strstr(thread->error.message, text), "\"%s\" is not in \"%s\"", text,
              thread->error.message);
}

/* Sets `place` to `value` for one verification. */
#define ASSERT_CAUGHT(place, value, text)                               \
    do {                                                                \
        __typeof__(place) intact = (place);                             \
        (place) = (value);                                              \
        assert_fault(text);                                             \
        (place) = intact;                                               \
        cr_assert(tn_heap_verify(thread), "%s", thread->error.message); \
    } while (0)

static uint8_t *label_of(const object *obj)
{
    return &spaces->map.states[get_heap_offset(&spaces->map, obj) / BLOCK];
}

Test(verifier, labels_and_lists)
{
    ASSERT_CAUGHT(label_of(old)[3], BLOCK_EDEN, "[generation]");
    ASSERT_CAUGHT(get_region(spaces, young)->fixed, true, "[generation]");
    ASSERT_CAUGHT(spaces->eden, nullptr, "Eden's regions");
    ASSERT_CAUGHT(spaces->survivors, spaces->eden, "survivor regions");
    ASSERT_CAUGHT(label_of(large)[2], BLOCK_OLD, "large object");
    ASSERT_CAUGHT(spaces->large.young, nullptr, "young large objects");
}

Test(verifier, what_a_collection_leaves_behind)
{
    ASSERT_CAUGHT(*get_header_address(old), intact | HEADER_RETAINED, "only a collection may set");
    ASSERT_CAUGHT(*get_header_address(young), intact | HEADER_PENDING_KEY,
                  "only a collection may set");
    ASSERT_CAUGHT(*get_header_address(old), intact | HEADER_REMEMBERED, "flagged but not listed");
    ASSERT_CAUGHT(get_region(spaces, old)->has_retained, true, "left marks or flags");
    ASSERT_CAUGHT(get_region_marks(spaces, get_region(spaces, old))[9], 1, "left marks or flags");
    ASSERT_CAUGHT(find_large_object(spaces, large)->marked, true, "large object");
    ASSERT_CAUGHT(((weak_node *)weak)->links[GENERATION_YOUNG], (weak_node *)weak,
                  "still on a collection's list");
    ASSERT_CAUGHT(get_region(spaces, old)->block_offsets[1], 1032, "block offset");
    ASSERT_CAUGHT(((void **)old)[1], (char *)old + spaces->shadow_offset, "element 0");
}

Test(verifier, accounts)
{
    ASSERT_CAUGHT(spaces->old_used, intact + WORD, "are counted as");
    ASSERT_CAUGHT(spaces->eden_used, intact - WORD, "are counted as");
    ASSERT_CAUGHT(spaces->large.footprint, 0, "[footprint]");
    ASSERT_CAUGHT(spaces->region_pool.used_count, intact + 1, "[footprint]");
    ASSERT_CAUGHT(heap->options.max_heap, REGION, "over -Xmx");
}

Test(verifier, chunks)
{
    ASSERT_CAUGHT(spaces->old_chunks.bytes, intact + WORD, "free chunks of");
    ASSERT_CAUGHT(spaces->old_chunks.bins[4], (free_chunk *)get_object_start(old),
                  "no free chunk of that space");
    ASSERT_CAUGHT(spaces->old_chunks.max_sizes[15], 0, "no free chunk of that space");
    ASSERT_CAUGHT(spaces->old_chunks, spaces->eden_chunks, "no free chunk of that space");
    ASSERT_CAUGHT(spaces->fixed_chunks, spaces->old_chunks, "no free chunk of that space");
}

Test(verifier, cells_and_rosters)
{
    size_t index = get_handle_index(spaces, young_reference);
    handle_page *page = &spaces->handles.pages[index / PAGE_HANDLES];
    ASSERT_CAUGHT(*(void **)young_reference, (char *)young + WORD, "which is no object");
    ASSERT_CAUGHT(page->young[index % PAGE_HANDLES / WORD_BITS], 0, "bitmaps of the handles");
    ASSERT_CAUGHT(page->is_young, false, "bitmaps of the handles");
    ASSERT_CAUGHT(*label_of(young_reference), BLOCK_FREE, "page of handles");
    ASSERT_CAUGHT(*label_of(young_reference), BLOCK_OLD, "page of handles");
    ASSERT_CAUGHT(heap->gc.weak.finalizable.old_count, 1, "listed as old");
    ASSERT_CAUGHT(heap->gc.weak.ready.reserved, 1000, "miscounted");
    ASSERT_CAUGHT(heap->metaspace.boot.class_roots.node.target, young_reference, "[old-to-young]");
}

Test(verifier, a_page_of_old_handles_and_a_list_of_whole_objects)
{
    void **root = tn_global_new(thread, young_reference);
    tn_collect(thread, TN_COLLECT_FULL);
    ASSERT_CAUGHT(*label_of(*root), BLOCK_YOUNG_HANDLES, "page of handles");
    tn_remember_object(thread, tn_bytes_of(thread, *root));
    ASSERT_CAUGHT(heap->remembered.filling->has_objects, false, "lists objects");
}

/* ---- Marking cycles ---- */

static void advance_cycle_to(cycle_phase phase)
{
    tn_request_collection(thread, TN_COLLECT_CYCLE);
    while (heap->gc.cycle.phase != phase)
        cr_assert(tn_collect_step(thread, 1));
}

static uint64_t *get_mark_word(const object *obj)
{
    return &spaces->marks[get_mark_bit_index(&spaces->map, get_object_start(obj)) / WORD_BITS];
}

/* The reference of an old object that nothing refers to. */
static void *create_old_garbage(void)
{
    return tn_new_fixed(thread, get_descriptor(&spaces->classes, old)->cls, 1);
}

Test(verifier, a_marked_object_that_refers_to_an_unmarked_one)
{
    void *garbage = create_old_garbage();
    advance_cycle_to(CYCLE_MARKING);
    cr_assert(tn_collect_step(thread, 1));
    cr_assert(heap->gc.cycle.phase == CYCLE_MARKING && is_marked(spaces, old));
    ASSERT_CAUGHT(((void **)old)[1], garbage, "breaks [marking]");
}

Test(verifier, a_reachable_object_that_the_cycle_did_not_mark)
{
    void *garbage = create_old_garbage();
    advance_cycle_to(CYCLE_RECLAIMING);
    ASSERT_CAUGHT(((void **)old)[1], garbage, "which the marking cycle did not mark");
    ASSERT_CAUGHT(*get_mark_word(old), 0, "which the marking cycle did not mark");
}
