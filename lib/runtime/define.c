/* Defines classes and loaders in the method area, and collects when that fills up. */
#include "runtime/define.h"
#include "object/layout.h"
#include "plan/allocation.h"
#include "runtime/out_of_memory.h"
#include "thread/entry.h"

typedef struct {
    tn_heap *heap;
    metaspace_step *step;
    void *context;
} metaspace_allocation;

static bool attempt_step(void *context, allocation_mode mode)
{
    const metaspace_allocation *allocation = context;
    tn_heap *heap = allocation->heap;
    size_t limit = mode == MODE_WITHIN_CAPACITY ? heap->plan.metaspace_threshold : SIZE_MAX;
    return allocation->step(heap, allocation->context, MIN(limit, heap->options.max_metaspace));
}

static bool prefers_cycle(void *context, allocation_mode)
{
    const gc_plan *plan = context;
    return plan->policy.rules->prefers_cycle(&plan->policy, plan_get_occupancy(plan));
}

static bool collect_and_step(tn_thread *thread, metaspace_step *step, void *context)
{
    gc_plan *plan = &thread->heap->plan;
    metaspace_allocation allocation = {thread->heap, step, context};
    if (attempt_with_lock(thread, attempt_step, &allocation, MODE_WITHIN_CAPACITY))
        return true;
    /* Beyond the threshold, the next young collection starts a collection of old. */
    if (!plan_may_collect(plan) ||
        attempt_with_lock(thread, prefers_cycle, plan, MODE_WITHIN_CAPACITY)) {
        bool succeeded =
            attempt_with_lock(thread, attempt_step, &allocation, MODE_DEFER_COLLECTION);
        if (!succeeded || plan->gc->cycle.phase == CYCLE_IDLE)
            plan_request(plan, thread, succeeded ? REQUEST_ALLOCATION : REQUEST_UNLOADING);
        if (succeeded || !plan_may_collect(plan))
            return succeeded;
    }
    return satisfy_failed_allocation(plan, thread, metaspace_fallbacks, attempt_step, &allocation);
}

bool metaspace_run(tn_thread *thread, const tn_layout *held, metaspace_step *step, void *context)
{
    tn_heap *heap = thread->heap;
    const tn_layout *outer = thread->held;
    thread->held = held;
    bool done = collect_and_step(thread, step, context);
    if (!done) {
        const class_table *classes = &heap->spaces.classes;
        heap_lock(heap);
        bool numbers_left = classes->first_free || classes->end < CLASS_NUMBERS;
        fail(&thread->error, TN_OUT_OF_MEMORY, "%s: %zu bytes are in use, by %zu classes",
             numbers_left ? "Metaspace" : "Compressed class space", heap->metaspace.used,
             (size_t)(classes->loaded - classes->unloaded));
        heap_unlock(heap);
        if (plan_may_collect(&heap->plan))
            heap_report_out_of_memory(thread);
    }
    thread->held = outer;
    return done;
}

/* ---- Classes ---- */

/* Whatever the slow path must see keeps the limits that layout_build() gave it. */
static void allow_inline_allocation(const tn_heap *heap, tn_class *cls)
{
    const gc_descriptor *descriptor = &cls->gc_descriptor;
    size_t pretenured = heap->options.pretenure_size;
    size_t max = round_down(pretenured ? MIN(pretenured - 1, MAX_SMALL) : MAX_SMALL, WORD);
    tn_reference_mode mode = heap->spaces.map.mode;
    if (descriptor->flags & (CLASS_ALIGNED | CLASS_SIZED) ||
        round_down(descriptor->size, WORD) > max)
        return;
    if (cls->layout.destroy)
        cls->destructible_size = descriptor->flags & CLASS_ARRAY ? 0 : descriptor->size;
    else if (descriptor->flags & CLASS_ARRAY)
        cls->abi.length_limit[mode] =
            ((max + WORD - 1 - descriptor->size) >> descriptor->element_shift) + 1;
    else
        cls->abi.instance_size[mode] = descriptor->size;
}

typedef struct {
    const tn_layout *layout;
    class_flags flags;
    void *memory; /* kept from an attempt that failed later on */
    tn_class *cls;
} definition;

static bool add_dependencies(method_area *metaspace, const tn_layout *layout, size_t limit)
{
    for (size_t i = 0; i < layout->interface_count; i++)
        if (!loader_add_dependency(metaspace, layout->loader, layout->interfaces[i]->layout.loader,
                                   limit))
            return false;
    return !layout->super ||
           loader_add_dependency(metaspace, layout->loader, layout->super->layout.loader, limit);
}

static bool define_step(tn_heap *heap, void *context, size_t limit)
{
    definition *task = context;
    method_area *metaspace = &heap->metaspace;
    tn_loader *loader = get_loader_or_boot(metaspace, task->layout->loader);
    if (!task->memory && add_dependencies(metaspace, task->layout, limit))
        task->memory =
            metaspace_allocate(metaspace, &loader->metadata, layout_bytes(task->layout), limit);
    if (!task->memory)
        return false;
    tn_class *cls = layout_build(task->memory, task->layout);
    cls->heap = heap;
    cls->gc_descriptor.flags |= task->flags;
    cls->gc_descriptor.has_slots |= (task->flags & CLASS_ANY_WEAK) != 0;
    if (!class_table_add(&heap->spaces.classes, cls))
        return false;
    allow_inline_allocation(heap, cls);
    cycle_keep_loaders(&heap->gc, task->layout);
    cls->class_roots =
        (class_roots){.loader = loader, .cls = cls, .next = loader->class_roots.next};
    loader->class_roots.next = &cls->class_roots;
    task->cls = cls;
    return true;
}

const tn_class *define_builtin(tn_heap *heap, const tn_layout *layout, class_flags flags)
{
    definition task = {.layout = layout, .flags = flags};
    define_step(heap, &task, SIZE_MAX);
    return task.cls;
}

RUNTIME_ENTRY(const tn_class *, tn_class_define, (tn_thread * thread, const tn_layout *layout),
              (thread, layout))
{
    definition task = {.layout = layout};
    if (thread_may_call(thread, "tn_class_define") &&
        layout_check(layout, thread->heap, &thread->heap->config, &thread->error))
        metaspace_run(thread, layout, define_step, &task);
    return task.cls;
}

const tn_layout *tn_class_layout(const tn_class *cls)
{
    return &cls->layout;
}

bool tn_class_is_a(const tn_class *cls, const tn_class *ancestor)
{
    for (; cls; cls = cls->layout.super)
        if (cls == ancestor || class_list_has(cls->implemented, ancestor))
            return true;
    return false;
}
