/* A TLAB doubles with each refill, so a thread's share of Eden follows its allocation rate. */
#include "thread/tlab_range.h"

constexpr size_t MIN_TLAB_SIZE = KIB;
constexpr size_t MAX_TLAB_SIZE = 8 * REGION;

/* After this many short ranges with no wide object between them, the inline path gets long ones. */
constexpr size_t MAX_SHORT_RANGES = 4;

static void retire_tlab(tn_thread *thread)
{
    heap_spaces *spaces = thread->world->spaces;
    tlab_switch_range(thread, (address_range){0});
    spaces->eden_used -= thread->tlab.reserved_bytes;
    spaces->allocated -= thread->tlab.reserved_bytes;
    thread->tlab.reserved_bytes = 0;
    chunk_cache_flush(spaces, &thread->tlab.fragments);
}

/* Exceeds a region only if threads contend for the lock, up to a fair share of `max_size`. */
static size_t choose_tlab_size(tn_thread *thread, size_t max_size)
{
    const heap_options *options = thread->world->spaces->options;
    if (!options->use_tlab)
        return 0;
    size_t thread_count = thread->world->thread_count;
    size_t first = options->tlab_size ? round_down(options->tlab_size, WORD) : MIN_TLAB_SIZE;
    size_t max = clamp(round_down(max_size / 2 / thread_count, REGION), REGION,
                       thread_count > 1 ? MAX_TLAB_SIZE : REGION);
    size_t size = clamp(thread->tlab.next_size, first, max);
    if (options->resize_tlab)
        thread->tlab.next_size = 2 * size;
    return size;
}

bool tlab_refill(tn_thread *thread, size_t size, size_t max_size, size_t limit)
{
    heap_spaces *spaces = thread->world->spaces;
    tlab *buffer = &thread->tlab;
    retire_tlab(thread);
    size_t max = clamp(choose_tlab_size(thread, max_size), size, round_down(max_size, WORD));
    address_range first = chunk_allocate_for_tlab(spaces, &buffer->fragments, size, max, limit);
    buffer->reserved_bytes = get_range_size(first) + get_cached_bytes(&buffer->fragments);
    spaces->eden_used += buffer->reserved_bytes;
    spaces->allocated += buffer->reserved_bytes;
    tlab_switch_range(thread, first);
    buffer->refilled = true;
    return first.start != nullptr;
}

void tlab_zero_ranges(tn_thread *thread)
{
    /* The general slow path must see a poll. */
    if (!thread->tlab.fragments.unlisted_bytes || LOAD_RELAXED(&thread->abi.poll))
        return;
    chunk_cache_zero_stride(&thread->tlab.fragments);
    if (thread->world->scan_stacks)
        stack_clear_if_growing(thread->stack);
}

void tlab_segregate(tn_thread *thread, size_t size)
{
    tlab *buffer = &thread->tlab;
    bool is_wide = size >= MIN_USEFUL_CHUNK;
    buffer->short_ranges_left =
        is_wide ? MAX_SHORT_RANGES + 1 : subtract_saturating(buffer->short_ranges_left, 1);
    size_t kept_size = MAX(size, MIN_USEFUL_CHUNK);
    if (buffer->short_ranges_left == 0 || buffer->zeroed != buffer->start ||
        get_tlab_free_bytes(thread) < kept_size + MIN_LISTED_CHUNK)
        return;
    char *boundary = is_wide ? buffer->start + kept_size : buffer->end - kept_size;
    address_range front = {buffer->start, boundary};
    address_range back = {boundary, buffer->end};
    chunk_cache_add(&buffer->fragments, is_wide ? back : front);
    tlab_set_range(thread, is_wide ? front : back);
    buffer->zeroed = buffer->start;
}

void tlab_align(tn_thread *thread, size_t max_padding)
{
    address_range unused = {thread->abi.cursor, thread->tlab.end};
    size_t padding = align_range(&unused, max_padding);
    thread->abi.cursor = unused.start;
    thread->tlab.zeroed = MAX(thread->tlab.zeroed, unused.start);
    thread->tlab.reserved_bytes += padding;
    thread->allocated -= padding;
}

/* The first zero header follows the cursor's last object. */
void tlab_revoke_cursor(tn_thread *thread)
{
    tn_thread_abi *abi = &thread->abi;
    if (!abi->cursor_limit)
        return;
    while ((uintptr_t)abi->cursor < abi->cursor_limit && get_header(get_object_at(abi->cursor)))
        abi->cursor += get_extent(&thread->world->spaces->classes, get_object_at(abi->cursor));
    abi->cursor_limit = 0;
}

void tlab_disable_inline_path(tn_thread *thread)
{
    tlab_revoke_cursor(thread);
    thread->abi.limit = nullptr;
}

void thread_retire_buffers(tn_thread *thread)
{
    tlab_revoke_cursor(thread);
    if (thread->tlab.end)
        retire_tlab(thread);
    if (!thread->tlab.refilled)
        thread->tlab.next_size /= 4;
    thread->tlab.refilled = false;
    handles_retire(&thread->handles, &thread->abi);
    if (thread->remembered.end) {
        remembered_flush(&thread->remembered);
        memset(thread->recent, 0, sizeof thread->recent);
    }
}
