/* Allocation, the barrier, roots and the poll as a compiler would emit them: from the numbers of
 * tn_abi_constants() and the slow paths, with none of the header's structs or inline code. */
#include <stdatomic.h>
#include <string.h>

#include "support/encodings.h"
#include "support/fixture.h"
#include "support/mutators.h"

SUITE(jit);

static size_t constant(const char *name)
{
    const tn_abi_constant *entry = tn_abi_constants();
    while (entry->name && strcmp(entry->name, name) != 0)
        entry++;
    cr_assert_not_null(entry->name, "there is no constant %s", name);
    return entry->value;
}

/* The word at the named offset from `base`. */
static tn_any_word *word(const void *base, const char *name)
{
    return (tn_any_word *)((uintptr_t)base + constant(name));
}

static size_t slow_paths;

static bool has_room(size_t size)
{
    return *word(self, "thread.cursor") + size <= *word(self, "thread.limit") &&
           (!USES_HANDLES || *word(self, "thread.free_cells") != 0);
}

static uintptr_t bump(const tn_class *cls, size_t size)
{
    uintptr_t start = *word(self, "thread.cursor");
    *word(self, "thread.cursor") = start + size;
    __builtin_prefetch((void *)(start + constant("TN_PREFETCH_LEAD")), 1);
    *(tn_any_word *)start = *word(cls, "class.header");
    return start + constant("TN_HEADER_SIZE");
}

static void *reference_to(uintptr_t bytes)
{
    if (!USES_HANDLES)
        return (void *)bytes;
    tn_any_word *free_cells = word(self, "thread.free_cells");
    tn_any_word *cell = (tn_any_word *)*word(self, "thread.cells") + __builtin_ctzll(*free_cells);
    *free_cells &= *free_cells - 1;
    *cell = bytes;
    return cell;
}

static void *emitted_new(const tn_class *cls)
{
    size_t size = word(cls, "class.instance_size")[TN_COMPILED_MODE];
    if (has_room(size))
        return reference_to(bump(cls, size));
    slow_paths++;
    return tn_new_slow(self, cls, TN_COMPILED_MODE);
}

static void *emitted_new_array(const tn_class *cls, size_t length)
{
    size_t size = (*word(cls, "class.array_base") + length * *word(cls, "class.element_size")) &
                  -constant("TN_ALIGNMENT");
    if (length >= word(cls, "class.length_limit")[TN_COMPILED_MODE] || !has_room(size)) {
        slow_paths++;
        return tn_new_array_slow(self, cls, length, TN_COMPILED_MODE);
    }
    uintptr_t bytes = bump(cls, size);
    *(tn_any_word *)(bytes + *word(cls, "class.length_offset")) = length;
    return reference_to(bytes);
}

static bool map_says(uintptr_t address, const char *bound, const char *fact)
{
    size_t block = (address - *word(self, "thread.heap_base")) >> constant("TN_BLOCK_SHIFT");
    const uint8_t *map = (const uint8_t *)*word(self, "thread.map");
    return block < *word(self, bound) && (map[block] & constant(fact)) != 0;
}

static void emitted_store(void *owner, size_t index, uint64_t contents, bool tagged)
{
    void *bytes = USES_HANDLES ? *(void **)owner : owner;
    tn_any_word *slot = (tn_any_word *)bytes + index;
    *slot = contents;
    const tn_any_word *encoding = word(self, "thread.encoding");
    if (tagged && (contents & encoding[0]) - encoding[1] > encoding[2] - encoding[1])
        return;
    if (map_says((uintptr_t)bytes, "thread.watched_blocks", "TN_MAP_OLD") &&
        map_says(tagged ? contents & encoding[3] : contents, "thread.block_count", "TN_MAP_YOUNG"))
        tn_remember(self, bytes, (uintptr_t)slot + (tagged ? constant("TN_VALUE_SLOT") : 0));
}

static void emitted_root_push(void *slot)
{
    size_t count = *word(self, "thread.root_count");
    if (count >= *word(self, "thread.root_capacity"))
        tn_root_push_slow(self, (uintptr_t)slot);
    else
        ((uintptr_t *)*word(self, "thread.roots"))[count] = (uintptr_t)slot;
    *word(self, "thread.root_count") = count + 1;
}

static void emitted_link(void *link, void *slot, bool tagged)
{
    *word(link, "link.outer") = *word(self, "thread.links");
    *word(link, "link.slot") = (uintptr_t)slot + (tagged ? constant("TN_VALUE_SLOT") : 0);
    *word(self, "thread.links") = (uintptr_t)link;
}

static void emitted_unlink(void)
{
    *word(self, "thread.links") = *word((void *)*word(self, "thread.links"), "link.outer");
}

static void emitted_poll(void)
{
    if (__atomic_load_n((uint8_t *)self + constant("thread.poll"), __ATOMIC_RELAXED) != 0)
        cr_assert(tn_poll_slow(self));
}

Test(jit, the_constants_name_the_version_the_mode_and_the_watched_blocks)
{
    open_heap("-Xmx8m");
    cr_assert_eq(constant("TN_ABI_VERSION"), TN_ABI_VERSION);
    cr_assert_eq(*word(self, "thread.watched_blocks"), *word(self, "thread.block_count"));
    cr_assert_eq(*(tn_reference_mode *)((char *)self + constant("thread.mode")), TN_COMPILED_MODE);
}

Test(jit, the_constants_locate_the_state_the_touched_bit_and_the_class_of_an_object)
{
    open_heap("-Xmx8m -XX:+VerifyBeforeGC");
    void **owner = keep(new_node(0));
    for (size_t is_promoted = 0; is_promoted <= 1; is_promoted++) {
        uintptr_t block = (uintptr_t)as_node(*owner) >> constant("TN_BLOCK_SHIFT");
        uint8_t state = *(const uint8_t *)(*word(self, "thread.biased_map") + block);
        cr_assert_eq((state & constant("TN_MAP_OLD")) != 0, is_promoted);
        make_old(owner);
    }
    const tn_any_word *header = (tn_any_word *)as_node(*owner) - 1;
    const tn_class **classes = *(const tn_class ***)*word(self, "thread.classes");
    cr_assert_eq(classes[*header >> constant("TN_CLASS_SHIFT")], node_class);
    as_node(*owner)->next = new_mortal(1);
    cr_assert_eq(*header & constant("TN_HEADER_TOUCHED"), 0);
    tn_remember_object(self, as_node(*owner));
    cr_assert_neq(*header & constant("TN_HEADER_TOUCHED"), 0);
    collect_young();
    cr_assert_eq(death_count(), 0);
}

Test(jit, emitted_code_builds_a_graph_that_survives_collections)
{
    enum { SLOTS = 300, ROUNDS = 30 };
    const value_style *style = &value_styles[VALUE_STYLES - 1];
    open_heap_with(
        (tn_config){.flags = "-Xmx16m -Xmn256k -XX:MaxTenuringThreshold=1 -XX:+VerifyBeforeGC",
                    .encoding = style->encoding});
    static void *arrays[SLOTS];
    for (size_t i = 0; i < SLOTS; i++) {
        arrays[i] = emitted_new_array(i % 2 ? values_class : refs_class, ROUNDS);
        emitted_root_push(&arrays[i]);
    }
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < SLOTS; i++) {
            emitted_new_array(bytes_class, i);
            void *fresh = emitted_new(node_class);
            as_node(fresh)->id = i + round;
            emitted_store(arrays[i], 1 + round, i % 2 ? box(style, fresh, i) : (uintptr_t)fresh,
                          i % 2);
        }
    cr_assert_gt(collection_count(), 5);
    cr_assert_lt(slow_paths, SLOTS * ROUNDS / 4);
    for (size_t i = 0; i < SLOTS; i++)
        for (size_t round = 0; round < ROUNDS; round++)
            cr_assert_eq(id_of(unbox(style, as_values(arrays[i])->at[round])), i + round);
    *word(self, "thread.root_count") -= SLOTS;
    cr_assert_eq(tn_root_depth(self), 0);
}

Test(jit, emitted_links_nest_with_those_of_c)
{
    const value_style *style = &value_styles[VALUE_STYLES - 1];
    open_heap_with((tn_config){.flags = MOVING_HEAP, .encoding = style->encoding});
    void *of_c = new_mortal(0);
    TN_ROOT(self, of_c);
    uint64_t links[2][2];
    void *plain = new_mortal(1);
    tn_value tagged = box(style, new_mortal(2), 1);
    emitted_link(links[0], &plain, false);
    emitted_link(links[1], &tagged, true);
    collect_young();
    cr_assert(id_of(plain) == 1 && id_of(unbox(style, tagged)) == 2 && death_count() == 0);
    for (size_t dropped = 1; dropped <= 2; dropped++) {
        emitted_unlink();
        collect_full();
        cr_assert(id_of(of_c) == 0 && death_count() == dropped);
    }
}

Test(jit, the_sizes_send_whatever_is_special_to_the_slow_path)
{
    open_heap("-Xmx16m");
    emitted_new(node_class);
    cr_assert(!emitted_new(refs_class) && !emitted_new_array(node_class, 0));
    cr_assert_null(emitted_new_array(refs_class, (size_t)1 << 61));
    cr_assert(inspect(emitted_new_array(bytes_class, 8 * KIB)).large);
    cr_assert_not_null(emitted_new(mortal_class));
    collect_young();
    cr_assert_eq(death_count(), 1);
}

static atomic_bool finished;

static void collect_and_finish(size_t index)
{
    (void)index;
    collect_full();
    finished = true;
}

Test(jit, the_emitted_poll_lets_another_thread_collect)
{
    open_heap("-Xmx8m");
    pthread_t collector = start_mutator(collect_and_finish, 0);
    while (!finished)
        emitted_poll();
    join_thread(collector);
    cr_assert_eq(collection_count(), 1);
}
