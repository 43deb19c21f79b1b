/* Loaders, their metadata, and the references that they and their classes hold. */
#include "runtime/loader.h"
#include "runtime/define.h"
#include "thread/entry.h"

typedef struct {
    void *object; /* a root */
    tn_loader *loader;
} loader_request;

static bool create_loader_step(tn_heap *heap, void *context, size_t limit)
{
    loader_request *request = context;
    method_area *metaspace = &heap->metaspace;
    arena metadata = {0};
    tn_loader *loader = metaspace_allocate(metaspace, &metadata, sizeof *loader, limit);
    if (!loader)
        return false;
    *loader = (tn_loader){.class_roots = {.node.target = request->object, .loader = loader},
                          .metadata = metadata,
                          .heap = heap,
                          .marked = true, /* for a marking cycle in progress */
                          .next = metaspace->boot.next};
    metaspace->boot.next = loader;
    list_class_roots_as_young(metaspace, &loader->class_roots);
    cycle_keep_alive(&heap->gc, get_object(&heap->spaces.map, request->object));
    request->loader = loader;
    return true;
}

RUNTIME_ENTRY(tn_loader *, tn_loader_new,
              (tn_thread * thread, void *reference, void (*unloaded)(void *data), void *data),
              (thread, reference, unloaded, data))
{
    if (!thread_may_call(thread, "tn_loader_new") ||
        !require_object(thread, reference, "tn_loader_new"))
        return nullptr;
    loader_request request = {.object = reference};
    tn_root_push(thread, &request.object);
    if (metaspace_run(thread, nullptr, create_loader_step, &request)) {
        request.loader->unloaded = unloaded;
        request.loader->data = data;
    }
    tn_root_pop(thread, 1);
    return request.loader;
}

void *tn_loader_object(tn_thread *thread, const tn_loader *loader)
{
    (void)thread;
    return loader ? loader->class_roots.node.target : nullptr;
}

bool loader_may_use(tn_thread *thread, const tn_loader *loader, const char *call)
{
    return thread_may_call(thread, call) &&
           (!loader || loader->heap == thread->heap ||
            fail(&thread->error, TN_BAD_ARGUMENT, "%s: the loader belongs to another heap", call));
}

typedef struct {
    tn_loader *loader;
    size_t size;
    void *memory;
} metadata_request;

static bool allocate_metadata_step(tn_heap *heap, void *context, size_t limit)
{
    metadata_request *request = context;
    method_area *metaspace = &heap->metaspace;
    request->memory = metaspace_allocate(
        metaspace, &get_loader_or_boot(metaspace, request->loader)->metadata, request->size, limit);
    return request->memory != nullptr;
}

RUNTIME_ENTRY(void *, tn_metadata_new, (tn_thread * thread, tn_loader *loader, size_t size),
              (thread, loader, size))
{
    metadata_request request = {.loader = loader, .size = size};
    if (loader_may_use(thread, loader, "tn_metadata_new"))
        metaspace_run(thread, &(tn_layout){.loader = loader}, allocate_metadata_step, &request);
    return request.memory;
}

/* ---- Mirrors and static variables ---- */

/* The store and write barrier for a slot among the class's roots. */
static void store_in_class(tn_thread *thread, const tn_class *cls, slot_id slot, uint64_t word)
{
    tn_heap *heap = thread->heap;
    class_roots *roots = (class_roots *)&cls->class_roots;
    __atomic_store_n(get_slot_address(slot), word, __ATOMIC_SEQ_CST);
    keep_alive_in_cycle(thread, decode_reference(&heap->spaces.map, word, slot & TN_VALUE_SLOT));
    if (LOAD_RELAXED(&roots->young) || !refers_to_young(&heap->spaces.map, slot))
        return;
    heap_lock(heap);
    list_class_roots_as_young(&heap->metaspace, roots);
    heap_unlock(heap);
}

void *tn_class_mirror(tn_thread *thread, const tn_class *cls)
{
    (void)thread;
    return tn_load_volatile(&cls->class_roots.node.target);
}

void tn_class_set_mirror(tn_thread *thread, const tn_class *cls, void *mirror)
{
    const char *call = "tn_class_set_mirror";
    if (!class_may_use(thread, cls, call) || (mirror && !require_object(thread, mirror, call)))
        return;
    /* A marking cycle may be waiting for the previous mirror, to mark the loader. */
    keep_alive_in_cycle(thread, tn_class_mirror(thread, cls));
    heap_lock(thread->heap);
    cycle_keep_loaders(&thread->heap->gc, &cls->layout);
    heap_unlock(thread->heap);
    store_in_class(thread, cls, make_ref_slot(&cls->class_roots.node.target), (uintptr_t)mirror);
}

void *tn_class_statics(const tn_class *cls)
{
    return cls->statics;
}

static void store_static(tn_thread *thread, const tn_class *cls, slot_id slot, uint64_t word)
{
    if (!class_may_use(thread, cls, "tn_store_static"))
        return;
    if ((uintptr_t)get_slot_address(slot) - (uintptr_t)cls->statics < cls->layout.static_size)
        store_in_class(thread, cls, slot, word);
    else
        fail(&thread->error, TN_BAD_ARGUMENT,
             "tn_store_static: the slot is not among the statics of '%.60s'", cls->layout.name);
}

void tn_store_static(tn_thread *thread, const tn_class *cls, void *slot, void *reference)
{
    store_static(thread, cls, make_ref_slot(slot), (uintptr_t)reference);
}

void tn_store_static_value(tn_thread *thread, const tn_class *cls, tn_value *slot, tn_value value)
{
    store_static(thread, cls, make_value_slot(slot), value);
}
