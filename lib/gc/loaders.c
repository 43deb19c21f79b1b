#include "gc/loaders.h"

void loader_mark_slow(gc_tracer *tracer, tn_loader *loader)
{
    pthread_mutex_lock(&tracer->gc->lock);
    if (!loader->marked) {
        STORE_RELAXED(&loader->marked, true);
        loader->next_marked = tracer->discovery.marked_loaders;
        tracer->discovery.marked_loaders = loader;
    }
    pthread_mutex_unlock(&tracer->gc->lock);
}

void loaders_mark_layout(gc_tracer *tracer, const tn_layout *layout)
{
    loader_mark(tracer, layout->loader);
    if (layout->super)
        loader_mark(tracer, layout->super->layout.loader);
    for (size_t i = 0; i < layout->interface_count; i++)
        loader_mark(tracer, layout->interfaces[i]->layout.loader);
}

void loaders_mark_held(gc_tracer *tracer)
{
    for (const tn_thread *thread = tracer->gc->world->threads; thread; thread = thread->next)
        if (thread->held)
            loaders_mark_layout(tracer, thread->held);
}

void loaders_begin(gc_tracer *tracer)
{
    tn_loader *boot = &tracer->gc->metaspace->boot;
    boot->marked = false;
    for (tn_loader *loader = boot->next; loader; loader = loader->next)
        loader->marked = false;
    loader_mark(tracer, boot);
    loaders_mark_held(tracer);
    for (tn_loader *loader = boot->next; loader; loader = loader->next)
        for (class_roots *roots = &loader->class_roots; roots; roots = roots->next)
            if (roots->node.target)
                weak_discover_loader(tracer->workers, roots);
}

bool loaders_trace_marked(gc_tracer *tracer)
{
    bool any = tracer->discovery.marked_loaders != nullptr;
    while (tracer->discovery.marked_loaders) {
        tn_loader *loader = tracer->discovery.marked_loaders;
        tracer->discovery.marked_loaders = loader->next_marked;
        for (class_roots *roots = &loader->class_roots; roots; roots = roots->next)
            visit_class_roots(roots, &tracer->workers->visitor);
        for (const loader_dependency *edge = loader->dependencies; edge; edge = edge->next)
            loader_mark(tracer, edge->loader);
    }
    return any;
}

bool loaders_has_unmarked(const collector *gc)
{
    const tn_loader *loader = gc->metaspace->boot.next;
    while (loader && loader->marked)
        loader = loader->next;
    return loader != nullptr;
}

bool loaders_has_pending_callback(const collector *gc)
{
    const tn_loader *loader = gc->metaspace->boot.next;
    while (loader && (loader->marked || !loader->unloaded))
        loader = loader->next;
    return loader != nullptr;
}

void loaders_notify_unmarked(collector *gc)
{
    for (tn_loader *loader = gc->metaspace->boot.next; loader; loader = loader->next) {
        if (!loader->marked && loader->unloaded) {
            loader->unloaded(loader->data);
            loader->unloaded = nullptr;
        }
    }
}

void loaders_unload_unmarked(collector *gc)
{
    method_area *metaspace = gc->metaspace;

    for (tn_loader **link = &metaspace->boot.next; *link;) {
        tn_loader *loader = *link;
        if (loader->marked) {
            link = &loader->next;
            continue;
        }
        *link = loader->next;
        loader_unload(metaspace, &gc->spaces->classes, loader);
    }
}
