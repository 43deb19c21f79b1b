#include "gc/collector.h"
#include "os/native.h"

/* An object that much of the heap refers to would use up the slots of all candidates. */
constexpr uint32_t MAX_SLOTS_PER_REGION = REGION_WORDS;

void evacuation_begin(collector *gc, size_t max_live_bytes)
{
    evacuation_state *state = &gc->cycle.evacuation;
    *state = (evacuation_state){.slot_capacity = max_live_bytes / MIN_OBJECT};
    if (gc->spaces->may_move && max_live_bytes)
        state->slots = native_alloc(state->slot_capacity * sizeof *state->slots);
    state->remaining_bytes = state->slots ? max_live_bytes : 0;
}

bool evacuation_try_add(collector *gc, heap_region *region)
{
    evacuation_state *state = &gc->cycle.evacuation;
    if (region->live > MIN(MAX_SPARSE_LIVE_BYTES, state->remaining_bytes))
        return false;
    state->remaining_bytes -= region->live;
    /* Its chunks are not listed, so nothing new is allocated in it. */
    sweep_finish_region(gc->spaces, region, &(free_list){}, gc->number);
    region_set_state(gc->spaces, region, BLOCK_EVACUATING);
    region->recorded_slot_count = 0;
    region->next = state->candidates;
    state->candidates = region;
    return true;
}

/* Relaxed: the final pause synchronises before it reads the slots or the block states. */
void evacuation_cancel(collector *gc, const object *obj)
{
    if (get_block_state(&gc->spaces->map, obj) & IS_EVACUATING)
        region_set_state(gc->spaces, get_region(gc->spaces, obj), BLOCK_OLD);
}

void evacuation_record(collector *gc, slot_id slot, const object *target)
{
    evacuation_state *state = &gc->cycle.evacuation;
    const heap_map *map = &gc->spaces->map;
    if (map->mode == TN_HANDLE_REFERENCES) {
        void *handle = load_reference(map, slot);
        if (get_object(map, handle) != target) /* Overwritten, so no longer a reference to it. */
            return;
        slot = make_ref_slot(handle);
    }
    size_t index = atomic_fetch_add_explicit(&state->slot_count, 1, memory_order_relaxed);
    uint32_t region_count = __atomic_add_fetch(&get_region(gc->spaces, target)->recorded_slot_count,
                                               1, __ATOMIC_RELAXED);
    if (index < state->slot_capacity)
        state->slots[index] = slot;
    if (index >= state->slot_capacity || region_count > MAX_SLOTS_PER_REGION)
        evacuation_cancel(gc, target);
}

/* ---- The final pause ---- */

typedef struct {
    heap_spaces *spaces;
    address_range plab;
    bool is_movable;
} evacuator;

/* The lists of destructors and interned strings are not updated. */
static void check_movable(void *context, address_range objects)
{
    evacuator *state = context;
    const class_table *classes = &state->spaces->classes;
    for (; objects.start < objects.end;
         objects.start += get_extent(classes, get_object_at(objects.start))) {
        const object *obj = get_object_at(objects.start);
        state->is_movable &= !(get_header(obj) & HEADER_INTERNED) &&
                             !get_descriptor(classes, obj)->cls->layout.destroy;
    }
}

static void set_marks(heap_spaces *spaces, const char *start, size_t size, bool value)
{
    size_t bit = get_mark_bit_index(&spaces->map, start);
    bitmap_fill(spaces->marks, bit, bit + size / WORD, value);
}

/* An object that finds no memory stays where it is. */
static void copy_objects(void *context, address_range objects)
{
    evacuator *state = context;
    heap_spaces *spaces = state->spaces;
    for (size_t size; objects.start < objects.end; objects.start += size) {
        object *obj = get_object_at(objects.start);
        const gc_descriptor *descriptor = get_descriptor(&spaces->classes, obj);
        size = get_object_size(obj, descriptor);
        size_t padded_size = size + descriptor->max_padding;
        if (get_range_size(state->plab) < padded_size) {
            chunk_free(spaces, SPACE_OLD, state->plab);
            state->plab =
                chunk_allocate(spaces, SPACE_OLD, padded_size, REGION, spaces->options->max_heap);
            if (!state->plab.start)
                continue;
        }
        align_range(&state->plab, descriptor->max_padding);
        object *copy = get_object_at(state->plab.start);
        move_object(state->plab.start, objects.start, size);
        set_marks(spaces, state->plab.start, size, true);
        state->plab.start += size;
        spaces->old_used += size;
        set_header(obj, make_forwarding_header(copy));
        if (descriptor->flags & CLASS_MOVED)
            descriptor->cls->layout.moved(copy, (uintptr_t)obj);
    }
}

static ALWAYS_INLINE void update_slot(void *context, void *address, slot_kind kind)
{
    const heap_map *map = &((evacuator *)context)->spaces->map;
    uint64_t word = read_slot_word(address, kind);
    const object *target = decode_reference(map, word, kind == SLOT_VALUE);
    if (has_object_state(map, target, IS_EVACUATING) && get_header(target) & HEADER_FORWARDED)
        write_slot_word(address, kind,
                        word + ((uintptr_t)get_forwardee(get_header(target)) - (uintptr_t)target));
}

static void update_copies(void *context, address_range objects)
{
    heap_spaces *spaces = ((evacuator *)context)->spaces;
    for (size_t size; objects.start < objects.end; objects.start += size) {
        object *obj = get_object_at(objects.start);
        bool has_moved = get_header(obj) & HEADER_FORWARDED;
        object *copy = has_moved ? get_forwardee(get_header(obj)) : obj;
        const gc_descriptor *descriptor = get_descriptor(&spaces->classes, copy);
        size = get_object_size(copy, descriptor);
        if (has_moved && spaces->map.mode == TN_DIRECT_REFERENCES)
            for_each_slot(copy, descriptor, update_slot, context);
        if (has_moved)
            set_marks(spaces, objects.start, size, false);
    }
}

void evacuation_run(collector *gc, work_budget *budget)
{
    heap_spaces *spaces = gc->spaces;
    const evacuation_state *state = &gc->cycle.evacuation;
    evacuator copier = {.spaces = spaces};
    bool has_time = true;
    for (heap_region *region = state->candidates; region; region = region->next) {
        copier.is_movable = has_time && get_region_state(spaces, region) & IS_EVACUATING;
        if (copier.is_movable)
            region_for_each_marked_range(spaces, region, check_movable, &copier);
        if (copier.is_movable) {
            region_for_each_marked_range(spaces, region, copy_objects, &copier);
            has_time = budget_charge_batch(budget);
        } else {
            region_set_state(spaces, region, BLOCK_OLD);
        }
    }
    chunk_free(spaces, SPACE_OLD, copier.plab);
    for (size_t i = 0; i < MIN(state->slot_count, state->slot_capacity); i++)
        update_slot(&copier, get_slot_address(state->slots[i]), get_slot_kind(state->slots[i]));
    for (heap_region *region = state->candidates; region; region = region->next)
        if (get_region_state(spaces, region) & IS_EVACUATING)
            region_for_each_marked_range(spaces, region, update_copies, &copier);
    evacuation_end(gc);
}

void evacuation_end(collector *gc)
{
    evacuation_state *state = &gc->cycle.evacuation;
    for (const heap_region *region = state->candidates; region; region = region->next)
        region_set_state(gc->spaces, region, BLOCK_OLD);
    native_free(state->slots);
    *state = (evacuation_state){};
}
