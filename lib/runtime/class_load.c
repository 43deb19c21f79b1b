/* Each loader's table of class names, and the choice of the thread that defines each class.
 *
 * Only a name that has loaded is recorded in the loader's metadata, so failures leave nothing
 * behind. Until then it lies in a request, outside the caller's frames, which may be unwound. */
#include "os/native.h"
#include "runtime/attachment.h"
#include "runtime/define.h"
#include "runtime/loader.h"
#include "thread/entry.h"

constexpr size_t INITIAL_CAPACITY = 4;

typedef struct {
    const char *text;
    uint64_t hash;
} class_name;

typedef struct {
    const tn_class *cls;
    uint64_t hash;
    char text[];
} name_entry;

/* Linear probing, at most half full. Entries are only added, and a retired table lasts as long as
 * its loader, so reading needs no lock.
 *
 * Order [names]: a table or an entry is published by a release, and read by an acquire. */
typedef struct class_names {
    size_t count, capacity;
    const name_entry *entries[];
} class_names;

typedef struct load_request {
    struct load_request *next;
    tn_thread *thread;
    tn_loader *loader;
    void *loader_object; /* a root, which keeps the loader alive */
    bool claimed;        /* it runs the source, while other requests for the name wait */
    const tn_class *result;
    class_name name;
    char text[];
} load_request;

/* ---- Recorded names ---- */

static class_name make_class_name(const tn_heap *heap, const char *text)
{
    return (class_name){text, siphash(&heap->secret, text, strlen(text))};
}

static bool names_are_equal(class_name left, class_name right)
{
    return left.hash == right.hash && strcmp(left.text, right.text) == 0;
}

static const tn_class *find_class(const tn_loader *loader, class_name name)
{
    const class_names *names = __atomic_load_n(&loader->names, __ATOMIC_ACQUIRE); /* [names] */
    if (!names)
        return nullptr;
    for (size_t i = name.hash;; i++) {
        const name_entry *entry =
            __atomic_load_n(&names->entries[i & (names->capacity - 1)], __ATOMIC_ACQUIRE);
        if (!entry)
            return nullptr;
        if (names_are_equal(name, (class_name){entry->text, entry->hash}))
            return entry->cls;
    }
}

static void insert_entry(class_names *names, const name_entry *entry)
{
    size_t i = entry->hash & (names->capacity - 1);
    while (names->entries[i])
        i = (i + 1) & (names->capacity - 1);
    __atomic_store_n(&names->entries[i], entry, __ATOMIC_RELEASE); /* [names] */
    names->count++;
}

static bool reserve_entry(method_area *metaspace, tn_loader *loader, size_t limit)
{
    const class_names *names = loader->names;
    if (names && 2 * names->count < names->capacity)
        return true;
    size_t capacity = names ? 2 * names->capacity : INITIAL_CAPACITY;
    class_names *grown = metaspace_allocate(
        metaspace, &loader->metadata, sizeof *grown + capacity * sizeof *grown->entries, limit);
    if (!grown)
        return false;
    grown->capacity = capacity;
    for (size_t i = 0; names && i < names->capacity; i++)
        if (names->entries[i])
            insert_entry(grown, names->entries[i]);
    __atomic_store_n(&loader->names, grown, __ATOMIC_RELEASE); /* [names] */
    return true;
}

static bool record_name_step(tn_heap *heap, void *context, size_t limit)
{
    const load_request *request = context;
    method_area *metaspace = &heap->metaspace;
    tn_loader *loader = request->loader;
    size_t text_size = strlen(request->text) + 1;
    if (!loader_add_dependency(metaspace, loader, request->result->layout.loader, limit) ||
        !reserve_entry(metaspace, loader, limit))
        return false;
    name_entry *entry =
        metaspace_allocate(metaspace, &loader->metadata, sizeof *entry + text_size, limit);
    if (!entry)
        return false;
    *entry = (name_entry){request->result, request->name.hash};
    memcpy(entry->text, request->text, text_size);
    insert_entry(loader->names, entry);
    return true;
}

const tn_class *tn_class_find(tn_thread *thread, tn_loader *loader, const char *name)
{
    tn_heap *heap = thread->heap;
    return name ? find_class(get_loader_or_boot(&heap->metaspace, loader),
                             make_class_name(heap, name))
                : nullptr;
}

/* ---- Requests: all under the heap's lock ---- */

static void visit_requests(root_provider *provider, tn_visitor *visitor)
{
    const class_loading *loading = CONTAINER_OF(provider, class_loading, provider);
    for (load_request *request = loading->requests; request; request = request->next)
        visitor->visit(visitor, make_ref_slot(&request->loader_object));
}

void class_loading_init(tn_heap *heap)
{
    heap->loading.provider.visit_roots = visit_requests;
    collector_add_provider(&heap->gc, &heap->loading.provider);
}

static const load_request *find_claim(const class_loading *loading, const load_request *request)
{
    const load_request *claim = loading->requests;
    while (claim && !(claim->claimed && claim->loader == request->loader &&
                      names_are_equal(claim->name, request->name)))
        claim = claim->next;
    return claim;
}

/* The chain ends, since no wait that would close a cycle is ever begun. */
static bool is_waiting_for(const load_request *claim, const tn_thread *thread)
{
    while (claim && claim->thread != thread)
        claim = get_attachment(claim->thread)->awaited_load;
    return claim != nullptr;
}

static void remove_request(class_loading *loading, load_request *request)
{
    load_request **link = &loading->requests;
    while (*link != request)
        link = &(*link)->next;
    *link = request->next;
    for (const load_request *other = loading->requests; other; other = other->next) {
        if (get_attachment(other->thread)->awaited_load == request) {
            get_attachment(other->thread)->awaited_load = nullptr;
            parker_post(&other->thread->parker, SIGNAL_WOKEN);
        }
    }
    native_free(request);
}

void class_loading_abandon(tn_thread *thread)
{
    class_loading *loading = &thread->heap->loading;
    for (load_request *next = loading->requests; next;) {
        load_request *request = next;
        next = request->next;
        if (request->thread == thread)
            remove_request(loading, request);
    }
}

/* Returns with the result or the claim, or with neither for a cycle. It releases the lock while it
 * waits. */
static void wait_for_result_or_claim(tn_thread *thread, load_request *request)
{
    tn_heap *heap = thread->heap;
    while (!(request->result = find_class(request->loader, request->name))) {
        const load_request *claim = find_claim(&heap->loading, request);
        request->claimed = !claim;
        if (!claim || is_waiting_for(claim, thread))
            return;
        get_attachment(thread)->awaited_load = claim;
        heap_unlock(heap);
        thread_park(thread, SIGNAL_WOKEN, TN_FOREVER);
        parker_consume(&thread->parker, SIGNAL_WOKEN);
        heap_lock(heap);
    }
}

/* ---- Loading ---- */

static load_request *create_request(tn_thread *thread, tn_loader *loader, class_name name)
{
    size_t text_size = strlen(name.text) + 1;
    load_request *request = native_alloc(sizeof *request + text_size);
    if (!request)
        return nullptr;
    *request = (load_request){.thread = thread,
                              .loader = loader,
                              .loader_object = loader->class_roots.node.target,
                              .name = {request->text, name.hash}};
    memcpy(request->text, name.text, text_size);
    return request;
}

static bool record_result(tn_thread *thread, load_request *request)
{
    return class_may_use(thread, request->result, "tn_class_load") &&
           metaspace_run(thread, &request->result->layout, record_name_step, request);
}

RUNTIME_ENTRY(const tn_class *, tn_class_load,
              (tn_thread * thread, tn_loader *loader, const char *name, tn_class_source *source,
               void *user),
              (thread, loader, name, source, user))
{
    tn_heap *heap = thread->heap;
    if (!loader_may_use(thread, loader, "tn_class_load"))
        return nullptr;
    if (!name || !source) {
        fail(&thread->error, TN_BAD_ARGUMENT, "tn_class_load: the %s is NULL",
             name ? "source" : "name");
        return nullptr;
    }
    class_name key = make_class_name(heap, name);
    const tn_class *cls = find_class(get_loader_or_boot(&heap->metaspace, loader), key);
    if (cls)
        return cls;
    load_request *request =
        create_request(thread, get_loader_or_boot(&heap->metaspace, loader), key);
    if (!request) {
        fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: loading '%.60s'", name);
        return nullptr;
    }
    heap_lock(heap);
    request->next = heap->loading.requests;
    heap->loading.requests = request;
    wait_for_result_or_claim(thread, request);
    heap_unlock(heap);

    if (request->claimed) {
        const char *entry_frame = suspend_entry(thread);
        request->result = source(thread, loader, request->text, user);
        resume_entry(thread, entry_frame);
        cls = request->result && record_result(thread, request) ? request->result : nullptr;
    } else if (request->result) {
        cls = request->result;
    } else {
        fail(&thread->error, TN_BAD_STATE,
             "tn_class_load: circular request: '%.60s' is needed to load itself", request->text);
    }
    heap_lock(heap);
    remove_request(&heap->loading, request);
    heap_unlock(heap);
    return cls;
}
