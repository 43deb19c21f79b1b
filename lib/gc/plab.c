#include "gc/plab.h"

static void retire_survivor_plab(copy_worker *worker)
{
    fill_range(worker->survivor);
    worker->base.gc->young.parameters.survivor_budget += get_range_size(worker->survivor);
    worker->survivor = (address_range){0};
}

static void retire_old_plab(copy_worker *worker)
{
    young_state *young = &worker->base.gc->young;
    chunk_free(worker->base.gc->spaces, SPACE_OLD, worker->old);
    young->parameters.old_budget += get_range_size(worker->old);
    young->promoted -= get_range_size(worker->old) + worker->old_padding;
    worker->old_padding = 0;
    worker->old = (address_range){0};
}

void plab_retire(copy_worker *worker)
{
    retire_survivor_plab(worker);
    retire_old_plab(worker);
    remembered_flush(&worker->remembered);
    publish_handle_marks(&worker->handles, false);
}

static bool refill_survivor_plab(copy_worker *worker, size_t size)
{
    heap_spaces *spaces = worker->base.gc->spaces;
    young_state *young = &worker->base.gc->young;
    size_t size_limit = MIN(round_down(young->parameters.survivor_budget, WORD), REGION);
    heap_region *region = size_limit >= size
                              ? region_allocate(spaces, BLOCK_TO_SPACE, spaces->options->max_heap)
                              : nullptr;
    if (!region)
        return false;
    retire_survivor_plab(worker);
    region->next = young->to_space;
    young->to_space = region;
    young->parameters.survivor_budget -= size_limit;
    char *start = get_region_start(spaces, region);
    worker->survivor = (address_range){start, start + size_limit};
    fill_range((address_range){start + size_limit, start + REGION});
    return true;
}

static bool refill_old_plab(copy_worker *worker, size_t size)
{
    heap_spaces *spaces = worker->base.gc->spaces;
    young_state *young = &worker->base.gc->young;
    retire_old_plab(worker);
    if (young->parameters.old_budget >= size)
        worker->old =
            chunk_allocate(spaces, SPACE_OLD, size, round_down(young->parameters.old_budget, WORD),
                           spaces->options->max_heap);
    young->parameters.old_budget -= get_range_size(worker->old);
    young->promoted += get_range_size(worker->old);
    return worker->old.start != nullptr;
}

static address_range *refill_plab(copy_worker *worker, size_t size, bool stays_young)
{
    address_range *found = nullptr;
    if (worker->promotion_failed)
        return nullptr;
    pthread_mutex_lock(&worker->base.gc->lock);
    if (stays_young && refill_survivor_plab(worker, size)) {
        found = &worker->survivor;
    } else {
        if (stays_young)
            worker->threshold = 0;
        if (get_range_size(worker->old) >= size || refill_old_plab(worker, size))
            found = &worker->old;
        else
            worker->promotion_failed = worker->base.gc->young.failed = true;
    }
    pthread_mutex_unlock(&worker->base.gc->lock);
    return found;
}

address_range *plab_prepare(copy_worker *worker, size_t size, size_t max_padding, bool stays_young)
{
    address_range *plab = stays_young ? &worker->survivor : &worker->old;
    if (get_range_size(*plab) < get_padding(plab->start, max_padding) + size)
        plab = refill_plab(worker, max_padding + size, stays_young);
    size_t padding = plab ? align_range(plab, max_padding) : 0;
    worker->old_padding += plab == &worker->old ? padding : 0;
    return plab;
}

static void count_retained_large(copy_worker *worker, object *obj, header word)
{
    young_state *young = &worker->base.gc->young;
    large_object *large = find_large_object(worker->base.gc->spaces, obj);
    bool early = young->parameters.promote_large_early &&
                 get_header_descriptor(&worker->base.gc->spaces->classes, word)->has_slots;
    large->promoted = early || get_age(word) >= young->parameters.threshold ||
                      large->size > young->parameters.survivor_budget;
    if (large->promoted) {
        young->failed |= large->size > young->parameters.old_budget;
        young->parameters.old_budget =
            subtract_saturating(young->parameters.old_budget, large->size);
        young->promoted += large->size;
    } else {
        young->parameters.survivor_budget -= large->size;
        worker->bytes_by_age[get_age(increment_age(word))] += large->size;
    }
}

/* After a promotion failure every object is retained, so it takes no lock. Relaxed: nothing reads
 * these until the workers have finished. */
static void mark_retained_small(heap_spaces *spaces, object *obj, header word)
{
    size_t bit = get_mark_bit_index(&spaces->map, get_object_start(obj));
    size_t end = bit + get_object_size(obj, get_header_descriptor(&spaces->classes, word)) / WORD;
    for (; bit < end; bit = get_next_word_start(bit))
        __atomic_fetch_or(&spaces->marks[bit / WORD_BITS], get_first_word_mask(bit, end),
                          __ATOMIC_RELAXED);
    heap_region *region = get_region(spaces, obj);
    STORE_RELAXED(&region->has_retained, true);
}

void plab_count_retained(copy_worker *worker, object *obj, header word)
{
    if (is_in_regions(&worker->base.gc->spaces->map, obj)) {
        mark_retained_small(worker->base.gc->spaces, obj, word);
        return;
    }
    pthread_mutex_lock(&worker->base.gc->lock);
    count_retained_large(worker, obj, word);
    pthread_mutex_unlock(&worker->base.gc->lock);
}
