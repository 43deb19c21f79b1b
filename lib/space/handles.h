/* The handle table. A handle holds its object's address, and lives as long as the object does,
 * or for as long as any reference to it does if only a scanned stack's raw pointer keeps the
 * object.
 *
 * Bitmaps record which handles are in use, so a young collection frees 64 dead handles at once and
 * touches only those of the survivors. */
#pragma once

#include "space/spaces.h"

constexpr size_t PAGE_HANDLES = BLOCK / WORD;
constexpr size_t PAGE_HANDLE_WORDS = PAGE_HANDLES / WORD_BITS;

struct handle_page {
    uint64_t used[PAGE_HANDLE_WORDS];
    uint64_t young[PAGE_HANDLE_WORDS];  /* a subset of `used` */
    uint64_t marked[PAGE_HANDLE_WORDS]; /* by the young collection in progress */
    struct handle_page *next_young, *next_open;
    sweep_epoch sweep_epoch; /* an unswept page gets no new handles */
    bool is_young, is_open;  /* it is on that list */
};

/* A thread's pages, linked by `next_open`. The handles that it can use at once are in its
 * tn_thread_abi. */
typedef struct {
    handle_page *page;
    unsigned next_word;
} handle_cursor;

/* Acquires up to `count` pages for the thread, while the footprint stays within `limit`. */
void handles_acquire_pages(heap_spaces *spaces, handle_cursor *cursor, size_t count, size_t limit);

/* Refills `abi` from the thread's pages, if any handle is left there. Needs no lock. */
bool handles_refill(const heap_spaces *spaces, handle_cursor *cursor, tn_thread_abi *abi);

/* Frees the handles that the thread has not used. */
void handles_retire(handle_cursor *cursor, tn_thread_abi *abi);

static inline size_t get_handle_index(const heap_spaces *spaces, const void *handle)
{
    return ((uintptr_t)handle - (uintptr_t)spaces->map.handles) / WORD;
}

/* `handle` is in the pool's range. */
static inline bool is_handle_in_use(const heap_spaces *spaces, const void *handle)
{
    size_t index = get_handle_index(spaces, handle);
    return bitmap_get(spaces->handles.pages[index / PAGE_HANDLES].used, index % PAGE_HANDLES);
}

/* For an object that is pretenured. The handle is on the calling thread's own page. */
static inline void make_handle_old(const heap_spaces *spaces, const void *handle)
{
    size_t index = get_handle_index(spaces, handle);
    bitmap_fill(spaces->handles.pages[index / PAGE_HANDLES].young, index % PAGE_HANDLES,
                index % PAGE_HANDLES + 1, false);
}

/* Bits of one word of `marked`, batched so that neighbours share an atomic operation. */
typedef struct {
    uint64_t *word;
    uint64_t bits;
} handle_marks;

static inline void publish_handle_marks(handle_marks *pending, bool shared)
{
    if (pending->word && shared)
        __atomic_fetch_or(pending->word, pending->bits, __ATOMIC_RELAXED);
    else if (pending->word)
        *pending->word |= pending->bits;
    *pending = (handle_marks){0};
}

/* Keeps a young handle alive through this young collection, once `pending` is published. */
static ALWAYS_INLINE void mark_handle(const heap_spaces *spaces, const void *handle,
                                      handle_marks *pending, bool shared)
{
    size_t index = get_handle_index(spaces, handle);
    uint64_t *word =
        &spaces->handles.pages[index / PAGE_HANDLES].marked[index % PAGE_HANDLES / WORD_BITS];
    if (word != pending->word) {
        publish_handle_marks(pending, shared);
        pending->word = word;
    }
    pending->bits |= get_bit_mask(index);
}

/* Ends a young collection: frees the young handles that were not marked, and promotes those whose
 * objects are now old. `traced` is false after in-place promotion, which retains them all. */
void handles_sweep_young(heap_spaces *spaces, bool traced);

/* Ends a full collection, which has already cleared the `used` bits of dead handles. */
void handles_sweep_all(heap_spaces *spaces);

/* Returns the mask of the `used` ones of 64 `handles` whose objects are marked. */
uint64_t find_live_handles(const heap_spaces *spaces, object *const *handles, uint64_t used);

/* In a young collection that moves nothing: marks the handles of the marked objects. */
void handles_mark_young(heap_spaces *spaces);

/* After a marking cycle: frees the dead handles of page `index`. Returns whether it was unswept. */
bool handles_sweep_page(heap_spaces *spaces, size_t index);
