#include "space/handles.h"

#include <string.h>

/* A page with fewer free handles than this does not justify acquiring the lock. */
constexpr size_t MIN_FREE_HANDLES_TO_REOPEN = PAGE_HANDLES / 4;

/* The number of pages that are allocated, under quarantine, before a dead handle is reused. */
constexpr size_t QUARANTINE_PAGES = 32;

static size_t get_page_index(const heap_spaces *spaces, const handle_page *page)
{
    return (size_t)(page - spaces->handles.pages);
}

static void **get_first_handle(const heap_spaces *spaces, const handle_page *page, unsigned word)
{
    return (void **)get_unit_start(&spaces->handles.pool, get_page_index(spaces, page)) +
           (size_t)word * WORD_BITS;
}

static size_t count_free_handles(const handle_page *page)
{
    size_t count = 0;
    for (unsigned word = 0; word < PAGE_HANDLE_WORDS; word++)
        count += count_bits(~page->used[word]);
    return count;
}

static void set_young(heap_spaces *spaces, handle_page *page, bool young)
{
    page->is_young = young;
    set_block_state(spaces, get_first_handle(spaces, page, 0),
                    young ? BLOCK_YOUNG_HANDLES : BLOCK_OLD);
}

static void add_to_young_list(heap_spaces *spaces, handle_page *page)
{
    if (page->is_young)
        return;
    set_young(spaces, page, true);
    page->next_young = spaces->handles.young;
    spaces->handles.young = page;
}

static bool is_page_within_limit(const heap_spaces *spaces, size_t limit)
{
    return get_footprint(spaces) + spaces->handles.page_footprint <= limit;
}

static handle_page *allocate_page(heap_spaces *spaces, size_t first, size_t limit)
{
    unit_pool *pool = &spaces->handles.pool;
    if (!is_page_within_limit(spaces, limit))
        return nullptr;
    size_t index =
        first ? pool_allocate(pool, first) : pool_allocate_for(pool, spaces->allocating_user);
    if (index == POOL_EMPTY)
        return nullptr;
    char *start = get_unit_start(pool, index);
    resident_claim(spaces, (address_range){start, start + pool->unit});
    spaces->handles.pages[index].sweep_epoch = spaces->sweep_epoch;
    return &spaces->handles.pages[index];
}

static handle_page *acquire_page_round_robin(heap_spaces *spaces, size_t limit)
{
    handle_space *space = &spaces->handles;
    size_t cycle_length = QUARANTINE_PAGES + space->pool.used_count;
    for (size_t index = 0; index < space->pool.end; index++)
        cycle_length -= space->pages[index].is_open;
    cycle_length = clamp(cycle_length, space->pool.end, space->pool.count);
    for (size_t attempt = 0; attempt < cycle_length; attempt++) {
        size_t index = space->last_allocated = (space->last_allocated + 1) % cycle_length;
        if (space->pages[index].is_open && space->pages[index].sweep_epoch == spaces->sweep_epoch)
            return &space->pages[index];
        if (!bitmap_get(space->pool.in_use, index) && is_page_within_limit(spaces, limit))
            return allocate_page(spaces, index, limit);
    }
    return nullptr;
}

static handle_page *acquire_page(heap_spaces *spaces, size_t limit)
{
    handle_space *space = &spaces->handles;
    handle_page *page = space->open;
    if (spaces->quarantine)
        return acquire_page_round_robin(spaces, limit);
    if (!page)
        return allocate_page(spaces, 0, limit);
    space->open = page->next_open;
    return page;
}

void handles_acquire_pages(heap_spaces *spaces, handle_cursor *cursor, size_t count, size_t limit)
{
    *cursor = (handle_cursor){0};
    handle_page **link = &cursor->page;
    for (handle_page *page; count > 0 && (page = acquire_page(spaces, limit)); count--) {
        page->is_open = false;
        add_to_young_list(spaces, page);
        *link = page;
        link = &page->next_open;
    }
    *link = nullptr;
}

static void prefetch_next_handles(const heap_spaces *spaces, const handle_page *page, unsigned word)
{
    constexpr size_t WORDS_AHEAD = 2;
    word += WORDS_AHEAD;
    if (word >= PAGE_HANDLE_WORDS && page->next_open)
        page = page->next_open;
    prefetch_for_writing(get_first_handle(spaces, page, word % PAGE_HANDLE_WORDS),
                         WORD_BITS * sizeof(void *));
}

bool handles_refill(const heap_spaces *spaces, handle_cursor *cursor, tn_thread_abi *abi)
{
    while (cursor->page && !abi->free_cells) {
        handle_page *page = cursor->page;
        if (cursor->next_word == PAGE_HANDLE_WORDS) {
            *cursor = (handle_cursor){.page = page->next_open};
            continue;
        }
        unsigned word = cursor->next_word++;
        abi->cells = get_first_handle(spaces, page, word);
        abi->free_cells = ~page->used[word];
        page->young[word] |= abi->free_cells;
        page->used[word] = ~(uint64_t)0;
        prefetch_next_handles(spaces, page, word);
    }
    return abi->free_cells != 0;
}

void handles_retire(handle_cursor *cursor, tn_thread_abi *abi)
{
    if (abi->free_cells) {
        cursor->page->used[cursor->next_word - 1] &= ~abi->free_cells;
        cursor->page->young[cursor->next_word - 1] &= ~abi->free_cells;
    }
    abi->free_cells = 0;
    cursor->page = nullptr;
}

static void reopen_or_free_page(heap_spaces *spaces, handle_page *page)
{
    size_t free_count = count_free_handles(page);
    if (page->is_open || free_count < MIN_FREE_HANDLES_TO_REOPEN)
        return;
    if (free_count == PAGE_HANDLES) {
        set_block_state(spaces, get_first_handle(spaces, page, 0), BLOCK_FREE);
        pool_free(&spaces->handles.pool, get_page_index(spaces, page));
        return;
    }
    page->is_open = true;
    page->next_open = spaces->handles.open;
    spaces->handles.open = page;
}

/* Returns whether any handle is still young. */
static bool sweep_young_handles(const heap_spaces *spaces, handle_page *page)
{
    uint64_t any_young = 0;
    for (unsigned word = 0; word < PAGE_HANDLE_WORDS; word++) {
        void **handles = get_first_handle(spaces, page, word);
        uint64_t young = 0;
        for (uint64_t bits = page->marked[word]; bits; bits &= bits - 1)
            if (get_object_state(&spaces->map, handles[find_lowest_bit(bits)]) & IS_YOUNG)
                young |= bits & -bits;
        page->used[word] &= ~page->young[word] | page->marked[word];
        page->young[word] = young;
        page->marked[word] = 0;
        any_young |= young;
    }
    return any_young != 0;
}

void handles_sweep_young(heap_spaces *spaces, bool traced)
{
    handle_page *next = spaces->handles.young;
    spaces->handles.young = nullptr;
    while (next) {
        handle_page *page = next;
        next = page->next_young;
        set_young(spaces, page, false);
        if (!traced)
            memset(page->young, 0, sizeof page->young);
        else if (sweep_young_handles(spaces, page))
            add_to_young_list(spaces, page);
        reopen_or_free_page(spaces, page);
    }
}

void handles_sweep_all(heap_spaces *spaces)
{
    handle_space *space = &spaces->handles;
    space->young = space->open = nullptr;
    for (size_t index = space->pool.end; index-- > 0;) {
        if (!bitmap_get(space->pool.in_use, index))
            continue;
        handle_page *page = &space->pages[index];
        set_young(spaces, page, false);
        page->is_open = false;
        memset(page->young, 0, sizeof page->young);
        reopen_or_free_page(spaces, page);
    }
}

void handles_mark_young(heap_spaces *spaces)
{
    for (handle_page *page = spaces->handles.young; page; page = page->next_young)
        for (unsigned word = 0; word < PAGE_HANDLE_WORDS; word++)
            page->marked[word] = find_live_handles(
                spaces, (object **)get_first_handle(spaces, page, word), page->young[word]);
}

bool handles_sweep_page(heap_spaces *spaces, size_t index)
{
    handle_page *page = &spaces->handles.pages[index];
    if (!bitmap_get(spaces->handles.pool.in_use, index) || page->sweep_epoch == spaces->sweep_epoch)
        return false;
    for (unsigned word = 0; word < PAGE_HANDLE_WORDS; word++) {
        object **handles = (object **)get_first_handle(spaces, page, word);
        prefetch_for_reading(handles + PAGE_HANDLES, sizeof *handles * WORD_BITS);
        page->used[word] = find_live_handles(spaces, handles, page->used[word]);
    }
    page->sweep_epoch = spaces->sweep_epoch;
    page->is_open = false;
    reopen_or_free_page(spaces, page);
    return true;
}
