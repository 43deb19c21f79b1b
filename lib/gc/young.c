#include "gc/copy.h"
#include "gc/mark.h"
#include "gc/plab.h"

/* An aged pin costs each young collection several cache misses. So where there are more than these
 * allow, as on a deep stack, they are promoted at once. */
constexpr size_t MIN_AGED_PINS = 1024;
constexpr size_t EDEN_BYTES_PER_AGED_PIN = 4 * KIB;

static void clear_retained(object *obj)
{
    set_header(obj, get_header(obj) & ~(header)HEADER_RETAINED);
}

static void sweep_young_region(collector *gc, heap_region *region, uint64_t *staying)
{
    young_sweep swept = region_sweep_young(gc->spaces, region, staying, gc->number);
    gc->young.promoted += swept.promoted_bytes;
    gc->young.chunk_count += swept.chunk_count;
}

typedef struct {
    collector *gc;
    uint64_t staying[REGION_MARKS]; /* the words of the objects that stay young */
} retained_sweep;

static void clear_retained_range(void *context, address_range objects)
{
    retained_sweep *sweep = context;
    for (size_t size; objects.start < objects.end; objects.start += size) {
        object *obj = get_object_at(objects.start);
        size_t first = (uintptr_t)objects.start % REGION / WORD;
        size = get_extent(&sweep->gc->spaces->classes, obj);
        if (get_header(obj) & HEADER_RETAINED &&
            !is_promoted_in_place(&sweep->gc->young, get_header(obj)))
            bitmap_fill(sweep->staying, first, first + size / WORD, true);
        clear_retained(obj);
    }
}

/* The survivors that were not copied have marks. All become old, and then some young again. */
static void sweep_retained_region(collector *gc, heap_region *region)
{
    heap_spaces *spaces = gc->spaces;
    retained_sweep sweep = {.gc = gc};
    char *start = get_region_start(spaces, region);
    uint64_t young_marks[REGION_MARKS]; /* The marks of old objects belong to the marking cycle. */
    for (size_t word = 0; word < REGION_MARKS; word++)
        young_marks[word] =
            get_region_marks(spaces, region)[word] &
            (region->is_mixed ? get_region_young_bits(spaces, region)[word] : UINT64_MAX);
    for_each_marked_range(start, young_marks, clear_retained_range, &sweep);
    size_t staying_bytes = bitmap_count(sweep.staying, REGION_MARKS) * WORD;
    sweep_young_region(gc, region, staying_bytes ? sweep.staying : nullptr);
    gc->young.promoted -= staying_bytes;
    spaces->survivor_used += staying_bytes;
    for (size_t first, end = 0;
         (first = bitmap_find_next(sweep.staying, end, REGION_WORDS, true)) < REGION_WORDS;) {
        end = bitmap_find_next(sweep.staying, first, REGION_WORDS, false);
        make_range_young(spaces, (address_range){start + first * WORD, start + end * WORD});
    }
    region->has_retained = false;
    gc->young.has_retained = true;
}

static void sweep_regions(collector *gc, heap_region *next)
{
    heap_spaces *spaces = gc->spaces;
    while (next) {
        heap_region *region = next;
        next = region->next;

        if (region->has_retained)
            sweep_retained_region(gc, region);
        else if (region->is_mixed || !spaces->may_move)
            sweep_young_region(gc, region, nullptr);
        else
            region_reclaim(spaces, region, gc->number);
    }
}

static void sweep_large(collector *gc)
{
    heap_spaces *spaces = gc->spaces;
    for (large_object **link = &spaces->large.young; *link;) {
        large_object *large = *link;
        object *obj = get_object_at(large->start);
        if (large->marked) { /* by a collection that moves nothing */
            large->promoted = true;
            gc->young.promoted += large->size;
        }
        bool marked = large->marked || get_header(obj) & HEADER_RETAINED;
        large->marked = false;
        if (marked && !large->promoted)
            link = &large->next_young;
        else
            *link = large->next_young;
        if (!marked) {
            large_reclaim(spaces, large, gc->number);
            continue;
        }
        clear_retained(obj);
        large_set_state(spaces, large, large->promoted ? BLOCK_OLD : BLOCK_SURVIVOR);
    }
}

static void sweep_heap(collector *gc, tn_event *event)
{
    heap_spaces *spaces = gc->spaces;
    spaces->eden_used = spaces->survivor_used = 0;
    for (size_t i = 0; i < gc->pool.size; i++) {
        copy_worker *worker = as_copy_worker(get_worker_at(&gc->young_tracer, i));
        plab_retire(worker);
        for (size_t age = 1; age <= TN_MAX_AGE; age++) {
            event->bytes_by_age[age] += worker->bytes_by_age[age];
            spaces->survivor_used += worker->bytes_by_age[age];
            worker->bytes_by_age[age] = 0;
        }
    }
    heap_region *eden = spaces->eden;
    spaces->eden = nullptr;
    spaces->eden_chunks = (free_list){0};
    sweep_regions(gc, eden);
    sweep_regions(gc, spaces->survivors);
    spaces->survivors = gc->young.to_space;
    for (const heap_region *region = spaces->survivors; region; region = region->next)
        region_set_state(spaces, region, BLOCK_SURVIVOR);
    sweep_large(gc);
    handles_sweep_young(spaces, true);
    spaces->old_used += gc->young.promoted;
}

size_t collect_young(collector *gc, young_parameters parameters, tn_event *event)
{
    heap_spaces *spaces = gc->spaces;
    gc_tracer *tracer = &gc->young_tracer;
    tn_visitor *visitor = &tracer->workers->visitor;
    gc->young = (young_state){.parameters = parameters};
    for (size_t i = 0; i < gc->pool.size; i++) {
        copy_worker *worker = as_copy_worker(get_worker_at(tracer, i));
        worker->threshold = parameters.threshold;
        worker->promotion_failed = false;
    }
    if (spaces->may_move) {
        remembered_flip(gc->remembered);
        copy_prepare_remembered(gc);
    } else {
        remembered_clear(gc->remembered); /* Every survivor is promoted. */
    }
    trace_begin(tracer, spaces->may_move ? &copying : &marking_young,
                count_remembered_tasks(gc->remembered));
    /* No pinned object has been scanned yet. */
    gc->young.parameters.ages_pins &=
        tracer->workers->pin_count + gc->old_pins.count <=
        MAX(MIN_AGED_PINS, spaces->eden_used / EDEN_BYTES_PER_AGED_PIN);
    for (class_roots *roots = gc->metaspace->young_roots; roots; roots = roots->next_young)
        visit_class_roots(roots, visitor);
    weak_finish_tracing(tracer);
    weak_sweep_tables(tracer);
    if (!spaces->may_move)
        handles_mark_young(spaces);
    sweep_heap(gc, event);
    cycle_scan_remembered(gc);
    remembered_compact(gc->remembered);
    roots_age(gc);
    trace_end(tracer);
    event->promotion_failed =
        gc->young.failed || (!spaces->may_move && gc->young.promoted > parameters.old_budget);
    return gc->young.promoted;
}

static void make_regions_old(heap_spaces *spaces, heap_region **list)
{
    for (; *list; *list = (*list)->next)
        region_make_old(spaces, *list);
}

static bool always_survives(tn_visitor *, slot_id)
{
    return true;
}

/* Everything young becomes old at once, since references among young objects were never
 * remembered. Nothing is traced, so nothing dies. */
size_t promote_in_place(collector *gc, tn_event *event)
{
    heap_spaces *spaces = gc->spaces;
    make_regions_old(spaces, &spaces->eden);
    make_regions_old(spaces, &spaces->survivors);
    free_list_merge(&spaces->old_chunks, &spaces->eden_chunks);
    for (; spaces->large.young; spaces->large.young = spaces->large.young->next_young)
        large_set_state(spaces, spaces->large.young, BLOCK_OLD);
    handles_sweep_young(spaces, false);
    remembered_clear(gc->remembered);
    cycle_scan_remembered(gc);
    roots_age(gc);
    weak_sweep_providers(gc, &(tn_visitor){.survives = always_survives});

    size_t promoted = spaces->eden_used + spaces->survivor_used;
    spaces->old_used += promoted;
    spaces->eden_used = spaces->survivor_used = 0;
    event->tenured_in_place = true;
    return promoted;
}
