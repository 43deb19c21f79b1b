/* A heap's life from creation to destruction. */
#include "runtime/heap.h"

#include <unistd.h>

#include "os/native.h"
#include "plan/stress.h"
#include "runtime/define.h"
#include "runtime/inspect.h"
#include "runtime/process.h"
#include "runtime/weak_objects.h"

static bool check_encoding(const tn_encoding *encoding, const heap_spaces *spaces, tn_error *error)
{
    uint64_t last = (uintptr_t)spaces->reservation + spaces->reservation_size;
    uint64_t address_bits =
        round_down(~(uint64_t)0 >> (WORD_BITS - 1 - find_highest_bit(last)), WORD);
    const char *fault = nullptr;
    if (!(encoding->tag_mask | encoding->tag_min | encoding->tag_max | encoding->address_mask))
        return true;
    if (encoding->tag_min > encoding->tag_max)
        fault = "tag_min is above tag_max";
    else if (encoding->tag_min & ~encoding->tag_mask)
        fault = "tag_min has bits outside tag_mask";
    else if (encoding->tag_max & ~encoding->tag_mask)
        fault = "tag_max has bits outside tag_mask";
    else if ((encoding->address_mask & address_bits) != address_bits)
        fault = "address_mask drops bits of the heap's addresses";
    else if (encoding->tag_mask & address_bits)
        fault = "tag_mask covers bits of the heap's addresses";
    else if ((encoding->tag_min | encoding->tag_max) & encoding->address_mask)
        fault = "address_mask keeps the tag, so no tagged word would be an object's address";
    return !fault || fail(error, TN_BAD_ARGUMENT, "bad encoding: %s", fault);
}

static bool define_builtins(tn_heap *heap, tn_error *error)
{
    static const tn_layout bytes = {.name = "tenure/Bytes", .size = WORD, .element = TN_I8};
    heap->metaspace.boot.heap = heap;
    heap->metaspace.boot.class_roots.loader = &heap->metaspace.boot;
    heap->bytes_class = define_builtin(heap, &bytes, 0);
    if (!heap->bytes_class || !weak_define_classes(heap) || !direct_define_class(heap) ||
        !fibers_init(heap))
        return fail(error, TN_OUT_OF_MEMORY, "C heap space: the library's own classes");
    heap->spaces.classes.loaded = 0;
    return true;
}

/* heap_free() is due even after a failure. */
static bool heap_init(tn_heap *heap, tn_reference_mode mode, tn_error *error)
{

    heap->config.flags = nullptr;

    heap->gc = (collector){.spaces = &heap->spaces,
                           .remembered = &heap->remembered,
                           .world = &heap->world,
                           .metaspace = &heap->metaspace,
                           .config = &heap->config};
    world_init(&heap->world, &heap->spaces, heap->config.scan_stacks);
    monitors_init(heap);
    class_loading_init(heap);
    intern_init(heap);
    if (getentropy(&heap->secret, sizeof heap->secret) != 0)
        return fail(error, TN_IO_ERROR, "getentropy: no secret for the heap's hash tables");
    size_t max_span = heap->options.compressed_references ? COMPRESSED_SPAN : SIZE_MAX;
    if (!spaces_init(&heap->spaces, &heap->options, heap->config.encoding, mode, max_span, error))
        return false;
    plan_init(&heap->plan, &heap->gc, heap_verify_now);
    return check_encoding(&heap->config.encoding, &heap->spaces, error) &&
           remembered_init(&heap->remembered, &heap->spaces, error) &&
           collector_init(&heap->gc, error) && stress_init(&heap->plan, error) &&
           spaces_commit_initial(&heap->spaces, error) && define_builtins(heap, error) &&
           observers_start(heap, error) && process_add_heap(heap, error);
}

static void run_destructors(tn_heap *heap)
{
    for (tn_thread *thread = heap->world.threads; thread; thread = thread->next) {
        thread->state = THREAD_COLLECTING;
        thread_retire_buffers(thread);
        weak_adopt_destructibles(&heap->gc, thread);
    }
    weak_destroy_all(&heap->gc);
}

static void heap_free(tn_heap *heap)
{
    cycle_suspend_background(&heap->gc);
    while (heap->plan.listeners) {
        heap_listener *listener = heap->plan.listeners;
        heap->plan.listeners = listener->next;
        if (listener->closing)
            listener->closing(listener);
    }
    run_destructors(heap);
    stress_destroy(&heap->plan);
    for (tn_loader *next = heap->metaspace.boot.next; next;) {
        tn_loader *loader = next;
        next = loader->next;
        loader_unload(&heap->metaspace, &heap->spaces.classes, loader);
    }
    loader_unload(&heap->metaspace, &heap->spaces.classes, &heap->metaspace.boot);
    while (heap->world.threads) {
        tn_thread *thread = heap->world.threads;
        world_unlink(thread);
        thread_free(thread);
    }
    intern_free(&heap->strings);
    handle_indexes_free(heap->handle_indexes);
    direct_free_all(&heap->direct);
    globals_free(&heap->world.references);
    globals_free(&heap->world.values);
    collector_free(&heap->gc);
    spaces_free(&heap->spaces);
    options_free(&heap->options);
    native_free(heap->block);
}

static bool check_caller(unsigned abi_version, tn_reference_mode mode, tn_error *error)
{
    if (abi_version != TN_ABI_VERSION)
        return fail(error, TN_BAD_ARGUMENT,
                    "the program was compiled for Tenure's ABI version %u, but this library has "
                    "version %d: rebuild the program",
                    abi_version, TN_ABI_VERSION);
    return mode == TN_DIRECT_REFERENCES || mode == TN_HANDLE_REFERENCES ||
           fail(error, TN_BAD_ARGUMENT, "%d is no reference mode", (int)mode);
}

tn_heap *tn_heap_create_for(const tn_config *config, tn_error *error, unsigned abi_version,
                            tn_reference_mode mode)
{
    tn_error ignored;
    heap_options options;
    error = error ? error : &ignored;
    if (!check_caller(abi_version, mode, error) || !options_read(&options, config, error))
        return nullptr;
    void *block = native_alloc_zeroed(sizeof(tn_heap) + CACHE_LINE);
    if (!block) {
        options_free(&options);
        fail(error, TN_OUT_OF_MEMORY, "C heap space: creating the heap");
        return nullptr;
    }
    tn_heap *heap = (tn_heap *)round_up((uintptr_t)block, CACHE_LINE);
    heap->block = block;
    heap->options = options;
    if (config)
        heap->config = *config;
    if (heap_init(heap, mode, error))
        return heap;
    heap_free(heap);
    return nullptr;
}

void heap_notify_ending(tn_heap *heap)
{
    for (heap_listener *each = heap->plan.listeners; each && !heap->ended; each = each->next)
        if (each->ending)
            each->ending(each);
    heap->ended = true;
}

void tn_heap_destroy(tn_heap *heap)
{
    if (!heap || !attachments_prepare_destroy(heap))
        return;
    process_remove_heap(heap);
    heap_notify_ending(heap);
    heap_free(heap);
}

void tn_heap_stats(tn_heap *heap, tn_stats *stats)
{
    tn_thread *caller = process_attachment(heap);
    /* In a callback, the caller holds the lock already. */
    bool in_pause = caller && caller->state == THREAD_COLLECTING;
    if (!in_pause)
        heap_lock(heap);
    plan_get_stats(&heap->plan, stats);
    if (caller) {
        tlab_revoke_cursor(caller);
        stats->eden.used -= get_tlab_free_bytes(caller) + caller->tlab.reserved_bytes;
        stats->allocated_bytes -= get_tlab_free_bytes(caller) + caller->tlab.reserved_bytes;
    }
    if (!in_pause)
        heap_unlock(heap);
}

object *require_object(tn_thread *thread, void *reference, const char *call)
{
    object *obj = get_object(&thread->heap->spaces.map, reference);
    if (!obj)
        fail(&thread->error, TN_BAD_ARGUMENT, "%s: %p is not a reference into this heap", call,
             reference);
    return obj;
}

void *require_instance(tn_thread *thread, void *reference, const tn_class *cls, const char *call)
{
    object *obj = require_object(thread, reference, call);
    if (!obj || get_class_number(get_header(obj)) == get_class_number(cls->abi.header))
        return obj;
    fail(&thread->error, TN_BAD_ARGUMENT, "%s: a '%.60s' is not a %s", call,
         tn_class_of(thread, reference)->layout.name, cls->layout.name);
    return nullptr;
}
