/* The slow path of allocation. Most calls only zero the next few KiB of the TLAB. */
#include "runtime/allocate.h"
#include "plan/allocation.h"
#include "plan/stress.h"
#include "runtime/out_of_memory.h"
#include "thread/entry.h"
#include "thread/fork.h"
#include "thread/tlab_range.h"

/* Zeroing more than this is done while blocked, so that no collection waits for it. */
constexpr size_t LONG_ZEROING = MIB;

typedef struct {
    const tn_class *cls;
    size_t length; /* the value of get_size_field() */
    allocation_space space;
    bool may_collect;
} allocation_call;

/* Sets how far the inline path may go. */
static ALWAYS_INLINE void set_limit(tn_thread *thread)
{
    size_t zeroed = get_range_size((address_range){thread->abi.cursor, thread->tlab.zeroed});
    size_t request =
        MIN(zeroed, subtract_saturating(thread->next_sample, get_allocated_bytes(thread)));
    bool inline_allowed = thread->abi.cursor && !thread->heap->options.stress_interval;
    thread->abi.limit = inline_allowed ? thread->abi.cursor + request : nullptr;
}

static bool reserve_destructor(tn_thread *thread)
{
    if (thread->destructible_count < thread->destructible_capacity)
        return true;
    collector *gc = &thread->heap->gc;
    heap_lock(thread->heap);
    weak_adopt_destructibles(gc, thread);
    plan_count_cleanup(&thread->heap->plan, thread);
    bool reserved = reference_list_reserve(&gc->weak.destructible, DESTRUCTIBLE_BATCH);
    thread->destructible_capacity = reserved ? DESTRUCTIBLE_BATCH : 0;
    heap_unlock(thread->heap);
    return reserved || fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: noting a destructor");
}

static void initialize_object(object *obj, const tn_class *cls, size_t length)
{
    set_header(obj, cls->abi.header);
    if (cls->gc_descriptor.flags & CLASS_ARRAY)
        *(size_t *)((char *)obj + cls->gc_descriptor.size_field_offset) = length;
}

/* The TLAB has `size` zeroed bytes, and a handle is available. */
static ALWAYS_INLINE void *bump_allocate(tn_thread *thread, const tn_class *cls, size_t length,
                                         size_t size)
{
    object *obj = get_object_at(thread->abi.cursor);
    thread->abi.cursor += size;
    initialize_object(obj, cls, length);
    return tn_reference_to(&thread->abi, obj, thread->abi.mode);
}

/* A core draws more from memory in several streams than in one, so the pieces take turns. */
static void zero_range(void *context)
{
    constexpr size_t STREAMS = 4;
    constexpr size_t MIN_PIECE = 1024;
    const address_range *bytes = context;
    size_t turns = get_range_size(*bytes) / STREAMS / MIN_PIECE;
    size_t piece = turns ? round_down(get_range_size(*bytes) / STREAMS / turns, CACHE_LINE) : 0;
    for (size_t turn = 0; turn < turns; turn++)
        for (size_t stream = 0; stream < STREAMS; stream++)
            memset(bytes->start + (stream * turns + turn) * piece, 0, piece);
    size_t done = STREAMS * turns * piece;
    memset(bytes->start + done, 0, get_range_size(*bytes) - done);
}

/* Meanwhile the object is an array of bytes, which a collection keeps but does not read. */
static void zero_while_blocked(tn_thread *thread, void *reference,
                               const allocation_request *request)
{
    initialize_object(get_object_at(request->start), thread->heap->bytes_class,
                      request->size - MIN_OBJECT);
    tn_root_push(thread, &reference);
    thread_end_allocation(thread);
    thread_run_blocked(thread, zero_range,
                       &(address_range){request->start + MIN_OBJECT, request->zero_from});
    thread_begin_critical(thread);
    tn_root_pop(thread, 1);
    zero_range(&(address_range){request->start, request->start + MIN_OBJECT});
}

static void *allocate_outside_tlab(tn_thread *thread, const allocation_call *call,
                                   const allocation_request *request)
{
    heap_spaces *spaces = &thread->heap->spaces;
    object *obj = get_object_at(request->start);
    address_range dirty = {request->start, request->zero_from};
    void *reference = tn_reference_to(&thread->abi, obj, spaces->map.mode);
    if (spaces->map.mode == TN_HANDLE_REFERENCES && has_object_state(&spaces->map, obj, IS_OLD))
        make_handle_old(spaces, reference);
    thread->allocated += request->size;
    if (call->may_collect && get_range_size(dirty) > LONG_ZEROING)
        zero_while_blocked(thread, reference, request);
    else
        zero_range(&dirty);
    initialize_object(obj, call->cls, call->length);
    /* The caller may fill its slots with no barrier. */
    if (call->cls->gc_descriptor.has_slots && has_object_state(&spaces->map, obj, IS_OLD))
        remember_object(&thread->heap->remembered, &thread->remembered, obj);
    return reference;
}

static ALWAYS_INLINE bool fits_own_buffers(tn_thread *thread, const allocation_request *request)
{
    return request->space == SPACE_EDEN && request->size <= MAX_SMALL &&
           (get_padded_size(request) <= get_tlab_free_bytes(thread) ||
            tlab_use_fragment(thread, get_padded_size(request))) &&
           (thread->abi.mode == TN_DIRECT_REFERENCES ||
            handles_refill(&thread->heap->spaces, &thread->handles, &thread->abi));
}

/* Pins that were scattered among objects of all sizes would soon leave no chunk for a wide one. */
static ALWAYS_INLINE void prepare_range(tn_thread *thread, size_t size)
{
    if (thread->heap->gc.young.has_retained)
        tlab_segregate(thread, size);
    tlab_prepare(thread, size);
}

static void *allocate_uncounted(tn_thread *thread, const allocation_call *call, size_t size)
{
    const heap_options *options = &thread->heap->options;
    allocation_request request = {
        .size = size, .max_padding = call->cls->gc_descriptor.max_padding, .space = call->space};
    if (request.space == SPACE_EDEN && options->pretenure_size && size >= options->pretenure_size)
        request.space = SPACE_OLD;
    if (options->stress_interval)
        stress_count_allocation(&thread->heap->plan, thread, call->may_collect);
    if (call->may_collect)
        plan_enter_safepoint(&thread->heap->plan, thread);
    if (!fits_own_buffers(thread, &request) &&
        !plan_allocate(&thread->heap->plan, thread, &request, call->may_collect)) {
        if (call->may_collect)
            heap_report_out_of_memory(thread);
        return nullptr;
    }
    if (request.start)
        return allocate_outside_tlab(thread, call, &request);
    prepare_range(thread, get_padded_size(&request));
    if (request.max_padding)
        tlab_align(thread, request.max_padding);
    return bump_allocate(thread, call->cls, call->length, size);
}

/* 0 if it could never fit. */
static size_t get_checked_size(tn_thread *thread, const allocation_call *call)
{
    const gc_descriptor *descriptor = &call->cls->gc_descriptor;
    size_t max_heap = thread->heap->options.max_heap;
    if (!(descriptor->flags & CLASS_ARRAY))
        return descriptor->size;
    if (call->length <= subtract_saturating(max_heap, descriptor->size) >>
        descriptor->size_field_shift)
        return get_array_size(descriptor, call->length);
    fail(&thread->error, TN_OUT_OF_MEMORY, "%s: %zu %s of '%.60s' could never fit within -Xmx%zuk",
         call->length > INT32_MAX - 2 ? "Requested array size exceeds VM limit" : "Java heap space",
         call->length, descriptor->flags & CLASS_SIZED ? "bytes" : "elements",
         call->cls->layout.name, max_heap / KIB);
    if (call->may_collect)
        heap_report_out_of_memory(thread);
    return 0;
}

static void *allocate(tn_thread *thread, const allocation_call *call)
{
    size_t size = get_checked_size(thread, call);
    bool destructible = call->cls->layout.destroy != nullptr;
    if (size == 0 || (destructible && !reserve_destructor(thread)))
        return nullptr;
    thread_begin_critical(thread);
    tlab_revoke_cursor(thread);
    const tn_layout *outer = thread->held;
    thread->held = &call->cls->layout;
    void *reference = allocate_uncounted(thread, call, size);
    thread->held = outer;
    if (reference && destructible)
        thread->destructibles[thread->destructible_count++] = reference;
    thread_end_allocation(thread);
    if (reference && get_allocated_bytes(thread) > thread->next_sample)
        NOTIFY_LISTENERS(&thread->heap->plan, sampled, thread, reference, size);
    set_limit(thread);
    return reference;
}

static bool check_call(tn_thread *thread, const char *call, const tn_class *cls, bool is_array_call,
                       tn_reference_mode mode)
{
    static const char *const modes[] = {"direct references", "handles (TN_USE_HANDLES)"};
    if (!class_may_use(thread, cls, call))
        return false;
    if (mode != thread->abi.mode)
        return fail(&thread->error, TN_BAD_ARGUMENT, "%s was compiled for %s, but the heap uses %s",
                    call, modes[mode != TN_DIRECT_REFERENCES], modes[thread->abi.mode]);
    if (cls->gc_descriptor.flags & CLASS_SIZED)
        return fail(&thread->error, TN_BAD_ARGUMENT,
                    "%s: '%.60s' has a raw part, so it needs tn_new_sized", call, cls->layout.name);
    if (is_array_call != ((cls->gc_descriptor.flags & CLASS_ARRAY) != 0))
        return fail(&thread->error, TN_BAD_ARGUMENT, "%s: '%.60s' is %s array class", call,
                    cls->layout.name, is_array_call ? "not an" : "an");
    return true;
}

/* As the inline path, for what it leaves to the library: tn_try_new(), and a class that has a
 * destructor. Like that path it is no critical section, so each step leaves a valid heap. */
static ALWAYS_INLINE void *allocate_within_limit(tn_thread *thread, const tn_class *cls,
                                                 size_t length, size_t size, tn_reference_mode mode)
{
    tn_thread_abi *abi = &thread->abi;
    if (!tn_has_room(abi, size, mode))
        return nullptr;
    object *obj = (object *)tn_bump(abi, size, cls->abi.header);
    if (length)
        *(size_t *)((char *)obj + cls->abi.length_offset) = length;
    return tn_reference_to(abi, obj, mode);
}

static ALWAYS_INLINE bool may_allocate_quickly(const tn_thread *thread, const tn_class *cls,
                                               tn_reference_mode mode)
{
    return LIKELY(cls) && LIKELY(cls->heap == thread->heap) && LIKELY(mode == thread->abi.mode) &&
           LIKELY(thread_is_current(thread));
}

static ALWAYS_INLINE void *allocate_destructible(tn_thread *thread, const tn_class *cls,
                                                 tn_reference_mode mode)
{
    size_t count = thread->destructible_count;
    size_t size = cls->destructible_size;
    if (!size || UNLIKELY(mode != thread->abi.mode) || UNLIKELY(cls->heap != thread->heap) ||
        UNLIKELY(count == thread->destructible_capacity) || !tn_has_room(&thread->abi, size, mode))
        return nullptr;
    void *reference =
        tn_reference_to(&thread->abi, tn_bump(&thread->abi, size, cls->abi.header), mode);
    thread->destructibles[count] = reference;
    __atomic_store_n(&thread->destructible_count, count + 1, __ATOMIC_RELEASE); /* for fork */
    if (!reference)
        unreachable();
    return reference;
}

/* As the inline path, for an aligned class or one with a raw part. Padding breaks the sequence of
 * inline allocations that thread/fork.h relies on, so it takes a checkpoint. */
static NEVER_INLINE void *allocate_padded(tn_thread *thread, const tn_class *cls, size_t size_field)
{
    const gc_descriptor *descriptor = &cls->gc_descriptor;
    size_t size =
        descriptor->flags & CLASS_ARRAY ? get_array_size(descriptor, size_field) : descriptor->size;
    if (size_field > MAX_SMALL || size > MAX_SMALL || cls->layout.destroy ||
        thread->heap->options.pretenure_size ||
        !tn_has_room(&thread->abi, size + descriptor->max_padding, thread->abi.mode))
        return nullptr;
    thread_begin_critical(thread);
    tlab_align(thread, descriptor->max_padding);
    __builtin_prefetch(thread->abi.cursor + TN_PREFETCH_LEAD, 1);
    void *reference = bump_allocate(thread, cls, size_field, size);
    thread_end_allocation(thread);
    return reference;
}

/* Between old objects the inline path fails every few objects, so this path is kept minimal.
 * Returns whether `size` bytes now fit. */
static ALWAYS_INLINE bool use_zeroed_range(tn_thread *thread, size_t size)
{
    if (size >= MIN_USEFUL_CHUNK || !tlab_is_range_used_up(thread) ||
        thread->next_sample != UINT64_MAX || !tn_has_handle(&thread->abi, thread->abi.mode))
        return false;
    thread_begin_critical(thread);
    if (UNLIKELY(!chunk_cache_has_zeroed(&thread->tlab.fragments)))
        tlab_zero_ranges(thread);
    bool fits = tlab_use_zeroed_range(thread, size);
    thread_end_allocation(thread);
    return fits;
}

/* The usual case: nothing is pending, and the thread's own buffers suffice once they are zeroed.
 * A limit of NULL stands for every state in which the inline path must not run. */
static NEVER_INLINE void *allocate_from_buffers(tn_thread *thread, const tn_class *cls,
                                                size_t length, bool array, tn_reference_mode mode)
{
    if (!may_allocate_quickly(thread, cls, mode) || !thread->abi.limit ||
        LOAD_RELAXED(&thread->abi.poll))
        return nullptr;
    if ((cls->gc_descriptor.flags & (CLASS_ALIGNED | CLASS_SIZED | CLASS_ARRAY)) ==
        (CLASS_ALIGNED | (array ? CLASS_ARRAY : 0)))
        return allocate_padded(thread, cls, length);
    if (array && length >= cls->abi.length_limit[mode])
        return nullptr;
    size_t size =
        array ? get_array_size(&cls->gc_descriptor, length) : cls->abi.instance_size[mode];
    if (get_allocated_bytes(thread) + size > thread->next_sample)
        return nullptr;
    void *reference = nullptr;
    thread_begin_critical(thread);
    if (fits_own_buffers(thread, &(allocation_request){.size = size, .space = SPACE_EDEN})) {
        prepare_range(thread, size);
        set_limit(thread);
        reference = bump_allocate(thread, cls, length, size);
    }
    thread_end_allocation(thread);
    return reference;
}

/* Clearing the stack also removes the pointers that the call before it has left there. */
static ALWAYS_INLINE void *allocate_quickly(tn_thread *thread, const tn_class *cls, size_t length,
                                            bool array, tn_reference_mode mode)
{
    void *reference = allocate_from_buffers(thread, cls, length, array, mode);
    if (reference && thread->world->scan_stacks)
        stack_clear_if_growing(thread->stack);
    return reference;
}

static void *allocate_checked(tn_thread *thread, const char *call, const tn_class *cls,
                              size_t length, bool array, tn_reference_mode mode)
{
    if (!check_call(thread, call, cls, array, mode))
        return nullptr;
    return allocate_object(thread, cls, length, SPACE_EDEN);
}

INTERNAL_ENTRY typeof(tn_new_slow) allocate_instance;
INTERNAL_ENTRY typeof(tn_new_array_slow) allocate_array;
INTERNAL_ENTRY void *allocate_rooting(tn_thread *thread, const tn_class *cls,
                                      tn_reference_mode mode, uint64_t *kept, unsigned kind);

RUNTIME_ENTRY(void *, allocate_instance,
              (tn_thread * thread, const tn_class *cls, tn_reference_mode mode),
              (thread, cls, mode))
{
    return allocate_checked(thread, "tn_new", cls, 0, false, mode);
}

RUNTIME_ENTRY(void *, allocate_array,
              (tn_thread * thread, const tn_class *cls, size_t length, tn_reference_mode mode),
              (thread, cls, length, mode))
{
    return allocate_checked(thread, "tn_new_array", cls, length, true, mode);
}

/* The check comes first: a call that is rejected must not link roots that others may be reading. */
RUNTIME_ENTRY(void *, allocate_rooting,
              (tn_thread * thread, const tn_class *cls, tn_reference_mode mode, uint64_t *kept,
               unsigned kind),
              (thread, cls, mode, kept, kind))
{
    const char *call = kind == TN_VALUE_SLOT ? "tn_new_keeping_values" : "tn_new_keeping";
    if (!thread_may_call(thread, call))
        return nullptr;
    TN_ROOT_AT(thread, &kept[0], kind, first);
    TN_ROOT_AT(thread, &kept[1], kind, second);
    return allocate_checked(thread, call, cls, 0, false, mode);
}

/* `kept` is NULL or has two roots of `kind`. */
static NEVER_INLINE void *refill_and_allocate(tn_thread *thread, const tn_class *cls,
                                              tn_reference_mode mode, uint64_t *kept, unsigned kind)
{
    void *reference = allocate_quickly(thread, cls, 0, false, mode);
    if (reference)
        return reference;
    return kept ? allocate_rooting(thread, cls, mode, kept, kind)
                : allocate_instance(thread, cls, mode);
}

static NEVER_INLINE void *switch_range_and_allocate(tn_thread *thread, const tn_class *cls,
                                                    tn_reference_mode mode, uint64_t *kept,
                                                    unsigned kind)
{
    if (may_allocate_quickly(thread, cls, mode) &&
        use_zeroed_range(thread, cls->abi.instance_size[mode]))
        return tn_bump_instance(thread, cls);
    return refill_and_allocate(thread, cls, mode, kept, kind);
}

/* Each step ends in a tail call, so the commonest cases save no registers. */
static ALWAYS_INLINE void *allocate_instance_slowly(tn_thread *thread, const tn_class *cls,
                                                    tn_reference_mode mode, uint64_t *kept,
                                                    unsigned kind)
{
    void *reference = LIKELY(cls) ? allocate_destructible(thread, cls, mode) : nullptr;
    return LIKELY(reference) ? reference : switch_range_and_allocate(thread, cls, mode, kept, kind);
}

void *tn_new_slow(tn_thread *thread, const tn_class *cls, tn_reference_mode mode)
{
    return allocate_instance_slowly(thread, cls, mode, nullptr, 0);
}

void *tn_new_keeping_slow(tn_thread *thread, const tn_class *cls, tn_reference_mode mode,
                          uint64_t kept[2])
{
    return allocate_instance_slowly(thread, cls, mode, kept, 0);
}

void *tn_new_keeping_values_slow(tn_thread *thread, const tn_class *cls, tn_reference_mode mode,
                                 uint64_t kept[2])
{
    return allocate_instance_slowly(thread, cls, mode, kept, TN_VALUE_SLOT);
}

static NEVER_INLINE void *refill_and_allocate_array(tn_thread *thread, const tn_class *cls,
                                                    size_t length, tn_reference_mode mode)
{
    void *reference = allocate_quickly(thread, cls, length, true, mode);
    return reference ? reference : allocate_array(thread, cls, length, mode);
}

void *tn_new_array_slow(tn_thread *thread, const tn_class *cls, size_t length,
                        tn_reference_mode mode)
{
    if (may_allocate_quickly(thread, cls, mode) && length < cls->abi.length_limit[mode]) {
        size_t size = get_array_size(&cls->gc_descriptor, length);
        if (use_zeroed_range(thread, size))
            return allocate_within_limit(thread, cls, length, size, mode);
    }
    return refill_and_allocate_array(thread, cls, length, mode);
}

void tn_cursor_release_slow(tn_thread *thread)
{
    tlab_revoke_cursor(thread);
}

static bool is_array_request(const tn_class *cls, size_t length)
{
    return length != 0 || (cls && cls->gc_descriptor.flags & CLASS_ARRAY);
}

static NEVER_INLINE void *try_refill_and_allocate(tn_thread *thread, const tn_class *cls,
                                                  size_t length)
{
    bool array = is_array_request(cls, length);
    void *reference = allocate_quickly(thread, cls, length, array, thread->abi.mode);
    if (reference || !check_call(thread, "tn_try_new", cls, array, thread->abi.mode))
        return reference;
    return allocate(thread, &(allocation_call){cls, length, SPACE_EDEN, false});
}

void *tn_try_new(tn_thread *thread, const tn_class *cls, size_t length)
{
    tn_reference_mode mode = thread->abi.mode;
    void *reference = nullptr;
    if (may_allocate_quickly(thread, cls, mode)) {
        if (LIKELY(length == 0))
            reference = allocate_within_limit(thread, cls, 0, cls->abi.instance_size[mode], mode);
        if (LIKELY(reference))
            return reference;
        if (length < cls->abi.length_limit[mode])
            reference = allocate_within_limit(thread, cls, length,
                                              get_array_size(&cls->gc_descriptor, length), mode);
        else if (length == 0)
            reference = allocate_destructible(thread, cls, mode);
    }
    return reference ? reference : try_refill_and_allocate(thread, cls, length);
}

RUNTIME_ENTRY(void *, tn_new_fixed, (tn_thread * thread, const tn_class *cls, size_t length),
              (thread, cls, length))
{
    if (!check_call(thread, "tn_new_fixed", cls, is_array_request(cls, length), thread->abi.mode))
        return nullptr;
    return allocate_object(thread, cls, length, SPACE_FIXED);
}

void *allocate_object(tn_thread *thread, const tn_class *cls, size_t size_field,
                      allocation_space space)
{
    bool is_sized = space == SPACE_EDEN && cls->gc_descriptor.flags & CLASS_SIZED;
    void *reference = is_sized ? allocate_padded(thread, cls, size_field) : nullptr;
    return reference ? reference
                     : allocate(thread, &(allocation_call){cls, size_field, space,
                                                           plan_may_collect(&thread->heap->plan)});
}
