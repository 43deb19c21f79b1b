/* The baseline for interpreters: a minimal two-generation collector, as a runtime's author would
 * write it for one thread. A bump-pointer nursery is evacuated into a mark-sweep old generation
 * with size classes and lazy sweeping. The barrier tests one bit in the owner's header, and
 * remembers the whole owner, or only the slot of a large one.
 *
 * The heap limit bounds the nursery, old objects and buffers. Free cells do not count. */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "adapter.h"

extern const workload *const peer_catalog[];

const variant collector_variants[] = {{.name = "direct", .workloads = peer_catalog}, {}};

enum : size_t {
    DEFAULT_HEAP_BYTES = 256 * MIB,
    NURSERY_BYTES = 2 * MIB, /* the fastest overall, of sizes from 256 KiB to 16 MiB */
    BLOCK_BYTES = 32 * KIB,
    MAX_CELL_BYTES = 512, /* larger old objects come from malloc */
    MAX_LOGGED_OBJECT_BYTES = 2 * KIB,
    RESERVATION_FACTOR = 4,
    HEADER_BYTES = sizeof(uintptr_t),
};

/* A slot holds a reference or a boxed_value. */
typedef uintptr_t __attribute__((may_alias)) slot_word;

typedef struct {
    void **items;
    size_t count, capacity;
} pointer_stack;

typedef struct {
    pointer_stack blocks;
    size_t unswept_count; /* blocks[0, unswept_count) still have mark bits */
    char *free_list;      /* a free cell has a zero header, and then the link */
} size_class;

struct tn_visitor {
    bool is_marking;
};

static struct {
    mutator mutator;
    uint64_t number_mask;
    char *reservation, *next_block;
    size_t limit, old_bytes, buffer_bytes, young_buffer_bytes;
    uint64_t allocated_bytes, promoted_bytes;
    size_class classes[MAX_CELL_BYTES / 8 + 1];
    pointer_stack work, remembered_slots, large_objects, young_destructors, old_destructors;
} heap;

ALWAYS_INLINE void push_pointer(pointer_stack *stack, void *item)
{
    if (stack->count == stack->capacity) {
        stack->capacity = 2 * stack->capacity + 64;
        stack->items = checked(reallocarray(stack->items, stack->capacity, sizeof item));
    }
    stack->items[stack->count++] = item;
}

ALWAYS_INLINE const object_shape *get_shape(ref object)
{
    return (const object_shape *)(*get_header(object) & ~HEADER_BITS);
}

ALWAYS_INLINE size_t get_length(ref object, const object_shape *s)
{
    return s->elements == NO_ELEMENTS ? 0
                                      : *(slot_word *)((char *)object + s->size - sizeof(size_t));
}

ALWAYS_INLINE size_t get_object_size(ref object)
{
    return get_cell_size(get_shape(object), get_length(object, get_shape(object)));
}

/* ---- The old generation ---- */

static void sweep_block(size_class *class, char *block, size_t size)
{
    for (size_t index = BLOCK_BYTES / size; index-- > 0;) {
        slot_word *cell = (slot_word *)(block + index * size);
        if (cell[0] & HEADER_MARKED) {
            cell[0] &= ~HEADER_MARKED;
        } else {
            cell[0] = 0;
            cell[1] = (uintptr_t)class->free_list;
            class->free_list = (char *)cell;
        }
    }
}

static void refill_free_list(size_class *class, size_t size)
{
    while (!class->free_list && class->unswept_count > 0)
        sweep_block(class, class->blocks.items[--class->unswept_count], size);
    if (class->free_list)
        return;
    if (heap.next_block + BLOCK_BYTES > heap.reservation + RESERVATION_FACTOR * heap.limit)
        report_out_of_memory(&heap.mutator);
    push_pointer(&class->blocks, heap.next_block);
    sweep_block(class, heap.next_block, size);
    heap.next_block += BLOCK_BYTES;
}

ALWAYS_INLINE char *allocate_old(size_t size)
{
    heap.old_bytes += size;
    if (size > MAX_CELL_BYTES) {
        char *cell = checked(malloc(size));
        push_pointer(&heap.large_objects, cell + HEADER_BYTES);
        return cell;
    }
    size_class *class = &heap.classes[size / 8];
    if (!class->free_list)
        refill_free_list(class, size);
    char *cell = class->free_list;
    class->free_list = (char *)((slot_word *)cell)[1];
    return cell;
}

/* ---- Tracing ---- */

ALWAYS_INLINE void evacuate_slot(slot_word *slot)
{
    uintptr_t word = *slot;
    if (!is_in_nursery(&heap.mutator, word) || word & heap.number_mask)
        return;
    slot_word *from = get_header((ref)word);
    if (!(*from & HEADER_FORWARDED)) {
        size_t size = get_object_size((ref)word);
        slot_word *to = (slot_word *)allocate_old(size);
        memcpy(to, from, size);
        *from = (uintptr_t)(to + 1) | HEADER_FORWARDED;
        push_pointer(&heap.work, to + 1);
    }
    *slot = *from & ~HEADER_FORWARDED;
}

ALWAYS_INLINE void mark_slot(const slot_word *slot)
{
    ref object = (ref)*slot;
    if (!object || *slot & heap.number_mask || *get_header(object) & HEADER_MARKED)
        return;
    *get_header(object) |= HEADER_MARKED;
    push_pointer(&heap.work, object);
}

ALWAYS_INLINE void visit_slots(bool is_marking, void *first, size_t count)
{
    for (slot_word *slot = first; count > 0; count--, slot++)
        if (is_marking)
            mark_slot(slot);
        else
            evacuate_slot(slot);
}

void visit_values(slot_visitor *visitor, boxed_value *slots, size_t count)
{
    if (visitor->is_marking)
        visit_slots(true, slots, count);
    else
        visit_slots(false, slots, count);
}

/* Traces from the roots and from the objects that are already on the work stack. */
ALWAYS_INLINE void trace_heap(bool is_marking, ref *rooted)
{
    for (const root_link *link = heap.mutator.roots; link; link = link->outer)
        visit_slots(is_marking, link->slot, 1);
    visit_slots(is_marking, rooted, rooted ? 2 : 0);
    visit_slots(is_marking, root_values.slots, root_values.count);
    while (heap.work.count > 0) {
        char *object = heap.work.items[--heap.work.count];
        const object_shape *s = get_shape(object);
        if (is_marking)
            heap.old_bytes += get_object_size(object);
        else
            *get_header(object) |= HEADER_UNLOGGED;
        visit_slots(is_marking, object, s->ref_count + s->value_count);
        if (s->elements == REF_ELEMENTS || s->elements == VALUE_ELEMENTS)
            visit_slots(is_marking, object + s->size, get_length(object, s));
        if (s->trace)
            s->trace(&(slot_visitor){is_marking}, object);
    }
}

/* ---- Collections ---- */

static void collect_nursery(ref *rooted)
{
    size_t old_bytes_before = heap.old_bytes;
    while (heap.remembered_slots.count > 0)
        evacuate_slot(heap.remembered_slots.items[--heap.remembered_slots.count]);
    trace_heap(false, rooted);
    for (size_t i = 0; i < heap.young_destructors.count; i++) {
        ref object = heap.young_destructors.items[i];
        if (*get_header(object) & HEADER_FORWARDED)
            push_pointer(&heap.old_destructors, (ref)(*get_header(object) & ~HEADER_FORWARDED));
        else
            get_shape(object)->destroy(object, nullptr);
    }
    heap.young_destructors.count = heap.young_buffer_bytes = 0;
    heap.promoted_bytes += heap.old_bytes - old_bytes_before;

    mutator *m = &heap.mutator;
    heap.allocated_bytes += (size_t)(m->cursor - heap.reservation);
    m->cursor = heap.reservation;
    m->limit = m->cursor + m->nursery_bytes;
}

/* Runs the destructors of unmarked objects, and frees the large ones. */
static void release_unmarked(void)
{
    size_t count = 0;
    for (size_t i = 0; i < heap.old_destructors.count; i++) {
        ref object = heap.old_destructors.items[i];
        if (*get_header(object) & HEADER_MARKED)
            heap.old_destructors.items[count++] = object;
        else
            get_shape(object)->destroy(object, nullptr);
    }
    heap.old_destructors.count = count;
    count = 0;
    for (size_t i = 0; i < heap.large_objects.count; i++) {
        uintptr_t *header = get_header(heap.large_objects.items[i]);
        if (*header & HEADER_MARKED) {
            *header &= ~HEADER_MARKED;
            heap.large_objects.items[count++] = header + 1;
        } else {
            free(header);
        }
    }
    heap.large_objects.count = count;
}

static void finish_sweeping(void)
{
    for (size_t i = 1; i < COUNT_OF(heap.classes); i++)
        for (size_class *class = &heap.classes[i]; class->unswept_count > 0;)
            sweep_block(class, class->blocks.items[--class->unswept_count], i * 8);
}

/* The nursery must be empty. */
static void collect_old(ref *rooted)
{
    finish_sweeping();
    heap.old_bytes = 0;
    trace_heap(true, rooted);
    release_unmarked();
    for (size_t i = 0; i < COUNT_OF(heap.classes); i++) {
        heap.classes[i].free_list = nullptr;
        heap.classes[i].unswept_count = heap.classes[i].blocks.count;
    }
}

static bool exceeds_limit(size_t requested)
{
    return heap.mutator.nursery_bytes + heap.old_bytes + heap.buffer_bytes + requested > heap.limit;
}

static void collect_garbage(size_t requested, ref *rooted, bool is_forced)
{
    uint64_t start = now_ns();
    collect_nursery(rooted);
    bool is_full = is_forced || exceeds_limit(requested);
    if (is_full)
        collect_old(rooted);
    record_pause(start, now_ns() - start, is_full ? PAUSE_FULL : PAUSE_YOUNG);
    if (exceeds_limit(requested))
        report_out_of_memory(&heap.mutator);
}

/* ---- The slow paths ---- */

char *allocate_slow(mutator *m, size_t size, ref *rooted)
{
    if (size <= MAX_NURSERY_OBJECT_BYTES) {
        collect_garbage(0, rooted, false);
        m->cursor += size;
        return m->cursor - size;
    }
    if (exceeds_limit(size))
        collect_garbage(size, rooted, false);
    heap.allocated_bytes += size;
    char *cell = allocate_old(size);
    push_pointer(&heap.work, cell + HEADER_BYTES); /* It is initialized without the barrier. */
    return cell;
}

void register_destructor(ref object)
{
    push_pointer(&heap.young_destructors, object);
}

/* Between collections, the work stack is the remembered set of objects. */
void remember_object(ref owner)
{
    *get_header(owner) &= ~HEADER_UNLOGGED;
    push_pointer(&heap.work, owner);
}

void remember_store(ref owner, void *slot)
{
    if (get_object_size(owner) > MAX_LOGGED_OBJECT_BYTES)
        push_pointer(&heap.remembered_slots, slot);
    else
        remember_object(owner);
}

void *allocate_buffer(mutator *m, size_t size, [[maybe_unused]] bool has_values)
{
    heap.buffer_bytes += size;
    heap.young_buffer_bytes += size;
    if (heap.young_buffer_bytes > m->nursery_bytes)
        m->limit = m->cursor; /* The next allocation collects. */
    return checked(malloc(size));
}

void free_buffer(void *buffer, size_t size, [[maybe_unused]] bool has_values)
{
    heap.buffer_bytes -= size;
    free(buffer);
}

/* ---- The harness's interface ---- */

void open_collector(const heap_request *request)
{
    if (request->concurrent_marking)
        errx(EXIT_USAGE, "the hand-written collector does not support --concurrent");
    heap.limit = request->heap_bytes ? request->heap_bytes : DEFAULT_HEAP_BYTES;
    heap.number_mask = get_number_mask(request->encoding);
    heap.reservation = mmap(nullptr, RESERVATION_FACTOR * heap.limit, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (heap.reservation == MAP_FAILED)
        err(EXIT_FAILURE, "cannot reserve a heap of %zu bytes", heap.limit);
    madvise(heap.reservation, RESERVATION_FACTOR * heap.limit, MADV_HUGEPAGE);
    heap.next_block = heap.reservation + NURSERY_BYTES;
    heap.mutator = (mutator){.cursor = heap.reservation,
                             .limit = heap.next_block,
                             .nursery_start = (uintptr_t)heap.reservation,
                             .nursery_bytes = NURSERY_BYTES};
}

heap_totals close_collector(void)
{
    collect_nursery(nullptr);
    heap_totals totals = {heap.limit, heap.allocated_bytes, .promoted_bytes = heap.promoted_bytes};
    collect_old(nullptr); /* With no roots left, this runs every destructor. */
    for (size_t i = 0; i < COUNT_OF(heap.classes); i++)
        free(heap.classes[i].blocks.items);
    free(heap.work.items);
    free(heap.remembered_slots.items);
    free(heap.large_objects.items);
    free(heap.young_destructors.items);
    free(heap.old_destructors.items);
    munmap(heap.reservation, RESERVATION_FACTOR * heap.limit);
    heap = (typeof(heap)){};
    return totals;
}

mutator *attach_mutator(void)
{
    return &heap.mutator;
}

void detach_mutator([[maybe_unused]] mutator *m)
{
}

void collect_full([[maybe_unused]] mutator *m)
{
    collect_garbage(0, nullptr, true);
}
