/* The sampling allocation profiler. Each thread samples the bytes that it allocates at exponential
 * intervals, so no pattern of sizes can bias it. An object of s bytes is then sampled with
 * probability 1 - exp(-s / interval), and is weighted by the inverse.
 *
 * Everything here is guarded by the heap's lock. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "observe/observers.h"
#include "observe/profile.h"
#include "os/backtrace.h"
#include "os/native.h"
#include "os/random.h"
#include "thread/entry.h"

/* Recursion makes the number of stacks unbounded, so sites beyond MAX_SITES are truncated. */
constexpr size_t MAX_SITES = 50000;
constexpr size_t INNERMOST_FRAMES = 4;
constexpr uint64_t SAVE_INTERVAL_S = 10;

typedef struct {
    void *reference; /* weak */
    site_totals *site;
    allocation_estimate weight;
} sample;

typedef struct {
    heap_listener listener;
    root_provider provider;
    allocation_profile profile;
    uint64_t random;

    /* The samples that are not known to be dead: the old, then the others that have been through a
     * collection, and then the new. A young collection skips the old ones. */
    sample *samples;
    size_t old_end, collected_end, end, capacity;

    tn_frame_source *frame_source;
    void *frame_user;

    file_path pattern;
    claimed_file file;
    uint64_t next_save_ns;
    bool is_idle_child; /* of a fork, and has taken no sample since */
    bool error_reported;
} profiler;

static profiler *get_profiler(heap_listener *listener)
{
    return CONTAINER_OF(listener, profiler, listener);
}

/* ---- Writing ---- */

static void add_estimate(allocation_estimate *sum, allocation_estimate part)
{
    sum->objects += part.objects;
    sum->bytes += part.bytes;
}

/* Samples that no collection has visited yet are mostly dead, and do not count as live. */
static int write_profile(profiler *self, int descriptor)
{
    for (const key_entry *site = self->profile.sites.first; site; site = site->next)
        ((site_totals *)site->value)->live = (allocation_estimate){0};
    for (size_t i = 0; i < self->collected_end; i++)
        add_estimate(&self->samples[i].site->live, self->samples[i].weight);
    return profile_write(&self->profile, descriptor);
}

static void save_profile(profiler *self)
{
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int errnum = self->file.descriptor < 0 ? file_claim(&self->file, &self->pattern) : 0;
    if (!errnum && ftruncate(self->file.descriptor, 0) != 0 && self->file.regular)
        errnum = errno;
    errnum = errnum ? errnum : write_profile(self, self->file.descriptor);
    if (errnum && !self->error_reported)
        stream_print_line(stderr, "tenure: cannot write the allocation profile to %s: %s",
                          self->file.path.text, strerrordesc_np(errnum));
    self->error_reported |= errnum != 0;
    self->next_save_ns = get_time_ns() + SAVE_INTERVAL_S * NS_PER_S;
    pthread_setcancelstate(cancel_state, &cancel_state);
}

/* ---- Sampling ---- */

typedef struct {
    tn_frame runtime[TN_MAX_FRAMES];
    void *native[MAX_NATIVE_FRAMES];
    size_t runtime_count, native_count;
} call_stack;

static void capture_stack(const profiler *self, tn_thread *thread, call_stack *stack)
{
    stack->runtime_count = 0;
    if (self->frame_source) {
        memset(stack->runtime, 0, sizeof stack->runtime);
        size_t count = self->frame_source(thread, stack->runtime, TN_MAX_FRAMES, self->frame_user);
        stack->runtime_count = MIN(count, TN_MAX_FRAMES);
    }
    stack->native_count = backtrace_capture_caller(stack->native, COUNT_OF(stack->native));
}

static site_totals *find_site(allocation_profile *profile, const tn_class *cls,
                              const call_stack *stack)
{
    site_key key;
    size_t count = 0;
    key.class_name = profile_intern_string(profile, cls->layout.name);
    for (size_t i = 0; i < stack->runtime_count; i++)
        key.frames[count++] =
            profile_intern_location(profile, &stack->runtime[i]) | FRAME_IS_LOCATION;
    for (size_t i = 0; i < stack->native_count; i++)
        key.frames[count++] = (uintptr_t)stack->native[i];
    size_t size = offsetof(site_key, frames) + count * sizeof(frame_id);
    if (profile->sites.count >= MAX_SITES && !key_table_find(&profile->sites, &key, size))
        size = MIN(size, offsetof(site_key, frames) + INNERMOST_FRAMES * sizeof(frame_id));
    const key_entry *site = key_table_insert(&profile->sites, &key, size, sizeof(site_totals));
    return site ? site->value : nullptr;
}

static bool reserve_sample(profiler *self)
{
    if (self->end < self->capacity)
        return true;
    size_t capacity = MAX(2 * self->capacity, 256);
    sample *samples = native_realloc(self->samples, capacity * sizeof *samples);
    if (!samples)
        return false;
    self->samples = samples;
    self->capacity = capacity;
    return true;
}

static void record_sample(profiler *self, site_totals *site, void *reference, size_t size)
{
    double objects = -1 / expm1(-(double)size / (double)self->profile.interval);
    sample added = {reference, site, {objects, objects * (double)size}};
    add_estimate(&site->allocated, added.weight);
    if (reserve_sample(self))
        self->samples[self->end++] = added;
    self->is_idle_child = false;
    /* A program that is killed has no exit at which to write. */
    if (self->file.regular && get_time_ns() > self->next_save_ns)
        save_profile(self);
}

static uint64_t draw_interval(profiler *self)
{
    double uniform = ldexp((double)(random_next(&self->random) >> 11) + 1, -53);
    return (uint64_t)(-log(uniform) * (double)self->profile.interval);
}

static void on_sample(heap_listener *listener, tn_thread *thread, void *reference, size_t size)
{
    profiler *self = get_profiler(listener);
    int saved_errno = errno;
    call_stack stack;
    if (reference)
        capture_stack(self, thread, &stack);
    heap_lock(listener->heap);
    site_totals *site =
        reference ? find_site(&self->profile, tn_class_of(thread, reference), &stack) : nullptr;
    if (site)
        record_sample(self, site, reference, size);
    thread->next_sample = get_allocated_bytes(thread) + draw_interval(self);
    heap_unlock(listener->heap);
    errno = saved_errno;
}

/* ---- Tracking sampled objects ---- */

static void sweep_samples(root_provider *provider, tn_visitor *visitor)
{
    profiler *self = CONTAINER_OF(provider, profiler, provider);
    if (visitor->full) /* a full collection, or the end of a cycle's marking */
        self->old_end = 0;
    size_t live_end = self->old_end;
    for (size_t i = live_end; i < self->end; i++)
        if (visitor->survives(visitor, make_ref_slot(&self->samples[i].reference)))
            self->samples[live_end++] = self->samples[i];
    self->collected_end = self->end = live_end;
}

/* Only now are the generations final. */
static void on_collection_end(heap_listener *listener, const tn_event *event)
{
    (void)event;
    profiler *self = get_profiler(listener);
    for (size_t i = self->old_end; i < self->collected_end; i++) {
        sample current = self->samples[i];
        if (!refers_to_young(&listener->heap->spaces.map, make_ref_slot(&current.reference))) {
            self->samples[i] = self->samples[self->old_end];
            self->samples[self->old_end++] = current;
        }
    }
}

/* ---- Life cycle ---- */

static void on_fork(heap_listener *listener)
{
    profiler *self = get_profiler(listener);
    file_release(&self->file);
    self->is_idle_child = true;
}

static void on_shutdown(heap_listener *listener)
{
    profiler *self = get_profiler(listener);
    if (!self->is_idle_child)
        save_profile(self);
    self->next_save_ns = UINT64_MAX; /* The exit could truncate a later save. */
}

static void on_close(heap_listener *listener)
{
    profiler *self = get_profiler(listener);
    file_release(&self->file);
    profile_free(&self->profile);
    native_free(self->samples);
    native_free(self);
}

static const heap_listener callbacks = {.collection_ends = on_collection_end,
                                        .sampled = on_sample,
                                        .forked = on_fork,
                                        .ending = on_shutdown,
                                        .closing = on_close};

bool profiler_start(tn_heap *heap, tn_error *error)
{
    const heap_options *options = &heap->options;
    if (!options->profile_allocations)
        return true;
    /* libunwind initializes itself on first use, which threads would otherwise race for. */
    backtrace_capture((void *[1]){}, 1);
    profiler *self = observer_add(heap, &callbacks, sizeof *self, error);
    if (!self)
        return false;
    self->profile.interval = options->sample_interval;
    self->profile.start_epoch_ns = get_epoch_ns();
    self->random = ~options->stress_seed;
    self->next_save_ns = heap->plan.created_ns + SAVE_INTERVAL_S * NS_PER_S;
    self->provider.sweep = sweep_samples;
    collector_add_provider(&heap->gc, &self->provider);

    const char *path = options->profile_path ? options->profile_path : "tenure_pid%p.pprof";
    self->file.descriptor = -1;
    int errnum = path_anchor(&self->pattern, path, strlen(path));
    errnum = errnum ? errnum : file_claim(&self->file, &self->pattern);
    return !errnum ||
           fail(error, TN_IO_ERROR, "-XX:AllocationProfilePath: '%.140s' cannot be written: %s",
                path, strerrordesc_np(errnum));
}

/* ---- Calls ---- */

void tn_profile_frames(tn_heap *heap, tn_frame_source *source, void *user)
{
    heap_listener *listener = observer_find(heap, &callbacks);
    if (listener) {
        get_profiler(listener)->frame_source = source;
        get_profiler(listener)->frame_user = user;
    }
}

typedef struct {
    profiler *self;
    file_path path;
    int errnum;
} profile_request;

static void collect_and_write(void *context)
{
    profile_request *request = context;
    int descriptor = open(request->path.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    request->errnum = errno;
    if (descriptor < 0)
        return;
    plan_collect(&request->self->listener.heap->plan,
                 (collection_request){TN_COLLECT_FULL, TN_CAUSE_INSPECTION});
    request->errnum = write_profile(request->self, descriptor);
    if (close(descriptor) != 0 && !request->errnum)
        request->errnum = errno;
}

RUNTIME_ENTRY(bool, tn_profile_write, (tn_thread * thread, const char *path), (thread, path))
{
    static const char call[] = "tn_profile_write";
    profile_request request;
    if (!thread_may_call(thread, call) || !copy_path(thread, call, path, &request.path))
        return false;
    heap_listener *listener = observer_find(thread->heap, &callbacks);
    if (!listener)
        return fail(&thread->error, TN_BAD_STATE, "%s needs -XX:+ProfileAllocations", call);
    request.self = get_profiler(listener);
    heap_pause(thread, collect_and_write, &request);
    return !request.errnum || report_write_error(thread, call, request.path.text, request.errnum);
}
