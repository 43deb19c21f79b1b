/* Direct memory: blocks that are freed by hand, and buffers that a destructor frees. */
#include "runtime/direct.h"

#include "os/native.h"
#include "plan/allocation.h"
#include "runtime/define.h"
#include "runtime/out_of_memory.h"
#include "thread/entry.h"

typedef struct {
    size_t size;
    _Alignas(16) char bytes[];
} direct_block;

typedef struct {
    void *data;
    size_t size;
    tn_heap *heap;
} direct_buffer;

/* ---- The limit ---- */

static bool try_reserve(tn_heap *heap, size_t size)
{
    size_t used = atomic_load_explicit(&heap->plan.external.direct_bytes, memory_order_relaxed);
    while (size <= heap->options.max_direct - used)
        if (atomic_compare_exchange_weak_explicit(&heap->plan.external.direct_bytes, &used,
                                                  used + size, memory_order_relaxed,
                                                  memory_order_relaxed))
            return true;
    return false;
}

static void release_bytes(tn_heap *heap, size_t size)
{
    atomic_fetch_sub_explicit(&heap->plan.external.direct_bytes, size, memory_order_relaxed);
}

typedef struct {
    tn_heap *heap;
    size_t size;
} reservation;

static bool attempt_reservation(void *context, allocation_mode)
{
    const reservation *request = context;
    return try_reserve(request->heap, request->size);
}

static bool report_limit(tn_thread *thread, size_t size)
{
    tn_heap *heap = thread->heap;
    fail(&thread->error, TN_OUT_OF_MEMORY,
         "Cannot reserve %zu bytes of direct buffer memory (allocated: %zu, limit: %zu)", size,
         atomic_load_explicit(&heap->plan.external.direct_bytes, memory_order_relaxed),
         heap->options.max_direct);
    heap_exit_if_asked(thread);
    return false;
}

static bool defer_to_poll(tn_thread *thread, size_t size)
{
    get_mutator(thread)->pending_direct_size = size;
    thread_request_poll(thread);
    return fail(&thread->error, TN_NEEDS_POLL,
                "no room for %zu bytes of direct memory without collecting: call tn_poll and try "
                "again",
                size);
}

static bool reserve_bytes(tn_thread *thread, size_t size, bool may_collect)
{

    if (size > thread->heap->options.max_direct)
        return report_limit(thread, size);
    if (try_reserve(thread->heap, size))
        return true;
    if (!may_collect)
        return defer_to_poll(thread, size);
    return satisfy_failed_allocation(&thread->heap->plan, thread, direct_memory_fallbacks,
                                     attempt_reservation, &(reservation){thread->heap, size}) ||
           report_limit(thread, size);
}

bool direct_satisfy_pending(tn_thread *thread)
{
    size_t size = get_mutator(thread)->pending_direct_size;
    if (size == 0)
        return true;
    get_mutator(thread)->pending_direct_size = 0;
    if (!reserve_bytes(thread, size, true))
        return false;
    release_bytes(thread->heap, size);
    return true;
}

static void *report_native_failure(tn_thread *thread, size_t size)
{
    fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: %zu bytes of direct memory", size);
    return nullptr;
}

/* ---- Blocks ---- */

/* It does not read the block, which the caller may have got wrong. */
static direct_block *get_block(const void *bytes)
{
    return (direct_block *)((uintptr_t)bytes - offsetof(direct_block, bytes));
}

/* Under the heap's lock. */
static table_entry *find_block(tn_thread *thread, const void *bytes, const char *call)
{
    table_entry *entry = table_find(&thread->heap->direct.blocks, get_block(bytes));
    if (!entry)
        fail(&thread->error, TN_BAD_ARGUMENT,
             "%s: %p is not a block of this heap's direct memory, or has been freed", call, bytes);
    return entry;
}

/* Saturates, so that adding the block's header cannot overflow and the allocator refuses it. */
static size_t round_size(size_t size)
{
    return round_up(MIN(size, (size_t)PTRDIFF_MAX), WORD);
}

RUNTIME_ENTRY(void *, tn_direct_allocate, (tn_thread * thread, size_t size), (thread, size))
{
    tn_heap *heap = thread->heap;
    size = round_size(size);
    if (!thread_may_call(thread, "tn_direct_allocate") ||
        !reserve_bytes(thread, size, plan_may_collect(&heap->plan)))
        return nullptr;
    direct_block *block = native_alloc(sizeof *block + size);
    heap_lock(heap);
    bool listed = block && table_insert(&heap->direct.blocks, block);
    heap_unlock(heap);
    if (!listed) {
        native_free(block);
        release_bytes(heap, size);
        return report_native_failure(thread, size);
    }
    block->size = size;
    return block->bytes;
}

/* Entering the block again needs no memory, since it has just been removed under the same lock. */
static direct_block *resize_block(tn_heap *heap, direct_block *block, size_t size)
{
    address_table *blocks = &heap->direct.blocks;
    heap_lock(heap);
    table_remove(blocks, table_find(blocks, block));
    direct_block *resized = native_realloc(block, sizeof *block + size);
    table_insert(blocks, resized ? resized : block);
    heap_unlock(heap);
    return resized;
}

RUNTIME_ENTRY(void *, tn_direct_reallocate, (tn_thread * thread, void *block, size_t size),
              (thread, block, size))
{
    tn_heap *heap = thread->heap;
    if (!block)
        return tn_direct_allocate(thread, size);
    if (!thread_may_call(thread, "tn_direct_reallocate"))
        return nullptr;
    heap_lock(heap);
    bool known = find_block(thread, block, "tn_direct_reallocate");
    heap_unlock(heap);
    if (!known)
        return nullptr;
    size = round_size(size);
    size_t old_size = tn_direct_size(block);
    size_t growth = subtract_saturating(size, old_size);
    if (!reserve_bytes(thread, growth, plan_may_collect(&heap->plan)))
        return nullptr;
    direct_block *resized = resize_block(heap, get_block(block), size);
    release_bytes(heap, resized ? old_size + growth - size : growth);
    if (!resized)
        return report_native_failure(thread, size);
    resized->size = size;
    return resized->bytes;
}

void tn_direct_free(tn_thread *thread, void *block)
{
    tn_heap *heap = thread->heap;
    if (!block || !thread_may_call(thread, "tn_direct_free"))
        return;
    heap_lock(heap);
    table_entry *entry = find_block(thread, block, "tn_direct_free");
    if (entry)
        table_remove(&heap->direct.blocks, entry);
    heap_unlock(heap);
    if (entry) {
        release_bytes(heap, tn_direct_size(block));
        native_free(get_block(block));
    }
}

size_t tn_direct_size(const void *block)
{
    return block ? get_block(block)->size : 0;
}

void direct_free_all(direct_memory *direct)
{
    for (size_t i = 0; i < direct->blocks.capacity; i++)
        native_free(direct->blocks.entries[i].key);
    table_clear(&direct->blocks);
}

/* ---- Buffers ---- */

static void destroy_buffer(void *bytes, void *user)
{
    (void)user;
    const direct_buffer *buffer = bytes;
    if (!buffer->heap) /* The child of a fork lost the thread that was initialising it. */
        return;
    native_free(buffer->data);
    release_bytes(buffer->heap, buffer->size);
    tn_heap_external_bytes(buffer->heap, -(ptrdiff_t)buffer->size);
}

bool direct_define_class(tn_heap *heap)
{
    static const tn_field fields[] = {{"address", offsetof(direct_buffer, data), TN_I64},
                                      TN_FIELD(direct_buffer, size, TN_I64)};
    static const tn_layout layout = {.name = "tenure/Buffer",
                                     .size = sizeof(direct_buffer),
                                     .fields = fields,
                                     .field_count = COUNT_OF(fields),
                                     .destroy = destroy_buffer};
    heap->direct.buffer_class = define_builtin(heap, &layout, 0);
    return heap->direct.buffer_class != nullptr;
}

/* The object comes last, so that no collection on the way makes it old. */
RUNTIME_ENTRY(void *, tn_buffer_new, (tn_thread * thread, size_t size), (thread, size))
{
    tn_heap *heap = thread->heap;
    if (!thread_may_call(thread, "tn_buffer_new") ||
        !reserve_bytes(thread, size, plan_may_collect(&heap->plan)))
        return nullptr;
    void *data = native_alloc_zeroed(size);
    void *reference =
        data ? tn_new(thread, heap->direct.buffer_class) : report_native_failure(thread, size);
    if (!reference) {
        native_free(data);
        release_bytes(heap, size);
        return nullptr;
    }
    *(direct_buffer *)tn_bytes_of(thread, reference) = (direct_buffer){data, size, heap};
    tn_external_bytes(thread, (ptrdiff_t)size);
    return reference;
}

void *tn_buffer_data(tn_thread *thread, void *buffer)
{
    const direct_buffer *self =
        require_instance(thread, buffer, thread->heap->direct.buffer_class, "tn_buffer_data");
    return self ? self->data : nullptr;
}

size_t tn_buffer_size(tn_thread *thread, void *buffer)
{
    const direct_buffer *self =
        require_instance(thread, buffer, thread->heap->direct.buffer_class, "tn_buffer_size");
    return self ? self->size : 0;
}
