#include "runtime/handle_index.h"

#include <string.h>

#include "os/native.h"
#include "os/table.h"
#include "space/handles.h"

/* Indexing a page takes about as long as searching this many. */
constexpr size_t SEARCHES_PER_REBUILD = 16;

/* Bounds the time for which a call holds the heap's lock. */
constexpr size_t PAGES_INDEXED_PER_MISS = 32;

constexpr size_t MAX_PROBES = 32;

typedef struct {
    const thread_world *world;
    const handle_space *space;
    handle_index *index;
    heap_generation generation; /* old stands for every page */
} index_scope;

/* ---- The handle table ---- */

/* The first page in the scope if `page` is NULL, and otherwise the one after it. */
static const handle_page *get_next_page(const index_scope *scope, const handle_page *page)
{
    const handle_space *space = scope->space;
    if (scope->generation == GENERATION_YOUNG)
        return page ? page->next_young : space->young;
    size_t next = bitmap_find_next(space->pool.in_use, page ? (size_t)(page - space->pages) + 1 : 0,
                                   space->pool.end, true);
    return next < space->pool.end ? &space->pages[next] : nullptr;
}

/* Returns the page's first handle. Those that a thread has yet to use count as used, but hold stale
 * addresses, so `valid` omits them. */
static void **get_valid_handles(const index_scope *scope, const handle_page *page,
                                uint64_t valid[static PAGE_HANDLE_WORDS])
{
    const handle_space *space = scope->space;
    void **handles = (void **)get_unit_start(&space->pool, (size_t)(page - space->pages));
    memcpy(valid, page->used, sizeof page->used);
    FOR_EACH_THREAD (thread, &scope->world->active) {
        size_t word = ((uintptr_t)thread->abi.cells - (uintptr_t)handles) / WORD / WORD_BITS;
        if (word < PAGE_HANDLE_WORDS)
            valid[word] &= ~(may_allocate_inline(thread) ? thread->tlab.checkpoint.free_handles
                                                         : thread->abi.free_cells);
    }
    return handles;
}

static void **search_page(const index_scope *scope, const handle_page *page, const object *obj)
{
    uint64_t valid[PAGE_HANDLE_WORDS];
    void **handles = get_valid_handles(scope, page, valid);
    for (size_t word = 0; word < PAGE_HANDLE_WORDS; word++, handles += WORD_BITS)
        for (uint64_t bits = valid[word]; bits; bits &= bits - 1)
            if (handles[find_lowest_bit(bits)] == obj)
                return &handles[find_lowest_bit(bits)];
    return nullptr;
}

/* ---- The index ---- */

static uint32_t *get_hint(const handle_index *index, const object *obj, size_t probe)
{
    size_t mask = ((size_t)1 << index->capacity_shift) - 1;
    return &index->hints[(hash_address(obj, index->capacity_shift) + probe) & mask];
}

/* A handle whose index does not fit in a hint gets a wrong one, which is only slower. */
static void add_hint(const index_scope *scope, void *const *handle)
{
    size_t probe = 0;
    while (probe < MAX_PROBES && *get_hint(scope->index, *handle, probe))
        probe++;
    *get_hint(scope->index, *handle, probe % MAX_PROBES) =
        (uint32_t)(get_handle_index(scope->world->spaces, handle) + 1);
}

static void **check_hint(const index_scope *scope, uint32_t hint, const object *obj)
{
    size_t page = (hint - 1) / PAGE_HANDLES, offset = (hint - 1) % PAGE_HANDLES;
    if (page >= scope->space->pool.end || !bitmap_get(scope->space->pool.in_use, page))
        return nullptr;
    uint64_t valid[PAGE_HANDLE_WORDS];
    void **handle = get_valid_handles(scope, &scope->space->pages[page], valid) + offset;
    return bitmap_get(valid, offset) && *handle == obj ? handle : nullptr;
}

static void **find_by_hint(const index_scope *scope, const object *obj)
{
    void **handle = nullptr;
    for (size_t probe = 0; scope->index->hints && probe < MAX_PROBES && !handle; probe++) {
        uint32_t hint = *get_hint(scope->index, obj, probe);
        if (!hint)
            break;
        handle = check_hint(scope, hint, obj);
    }
    return handle;
}

/* With no memory there are no hints, which is only slower. */
static void reset_index(handle_index *index, size_t page_count)
{
    native_free(index->hints);
    *index = (handle_index){};
    while ((size_t)1 << index->capacity_shift < page_count * PAGE_HANDLES / 2 * 3)
        index->capacity_shift++;
    index->hints = native_alloc_zeroed(sizeof *index->hints << index->capacity_shift);
    index->unindexed_page_count = index->hints ? page_count : 0;
}

static void index_page(const index_scope *scope, const handle_page *page)
{
    uint64_t valid[PAGE_HANDLE_WORDS];
    void **handles = get_valid_handles(scope, page, valid);
    for (size_t word = 0; word < PAGE_HANDLE_WORDS; word++, handles += WORD_BITS)
        for (uint64_t bits = valid[word]; bits; bits &= bits - 1)
            add_hint(scope, &handles[find_lowest_bit(bits)]);
}

/* A miss also continues the rebuild that is in progress, from the last page to the first. */
static void **find_in_scope(const index_scope *scope, const object *obj)
{
    void **handle = find_by_hint(scope, obj);
    if (handle)
        return handle;
    handle_index *index = scope->index;
    size_t end = index->unindexed_page_count;
    index->unindexed_page_count = subtract_saturating(end, PAGES_INDEXED_PER_MISS);
    size_t page_count = 0;
    for (const handle_page *page = nullptr; (page = get_next_page(scope, page)); page_count++) {
        if (page_count >= index->unindexed_page_count && page_count < end)
            index_page(scope, page);
        if (!handle) {
            handle = search_page(scope, page, obj);
            index->searched_page_count += end == 0;
        }
    }
    if (index->searched_page_count > SEARCHES_PER_REBUILD * page_count)
        reset_index(index, MAX(page_count, 1));
    if (handle && index->hints)
        add_hint(scope, handle);
    return handle;
}

void *find_handle(handle_index indexes[static GENERATIONS], const thread_world *world,
                  const object *obj)
{
    bool is_young = get_object_state(&world->spaces->map, obj) & IS_YOUNG;
    void **handle = nullptr;
    for (heap_generation generation = is_young ? GENERATION_YOUNG : GENERATION_OLD;
         generation < GENERATIONS && !handle; generation++)
        handle = find_in_scope(
            &(index_scope){world, &world->spaces->handles, &indexes[generation], generation}, obj);
    return handle;
}

void handle_indexes_free(handle_index indexes[static GENERATIONS])
{
    for (size_t generation = 0; generation < GENERATIONS; generation++)
        native_free(indexes[generation].hints);
}
