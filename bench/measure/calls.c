/* The time of each public call, with the collections that it causes. */
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "fixture.h"

/* The longer time, which Calls.java uses too, takes in many collections. */
enum { BATCH_NS = 20000000, TWIN_BATCH_NS = 200000000 };

/* Sizes that are masked are powers of two. */
enum { FEW = 16, SOME = 1 << 10, LOTS = 1 << 16, MANY = 1 << 20 };

/* ---- Preparations ---- */

static void make_old_nodes(fixture *r)
{
    populate(r);
    tn_collect(r->thread, TN_COLLECT_FULL);
}

/* In handle mode the first lookups build an index, which would end the batches early. */
static void make_indexed_nodes(fixture *r)
{
    make_old_nodes(r);
    for (size_t i = 0; i < SOME; i++)
        must(r, tn_find_object(r->thread, node_of(*slot_of(r->subject, i * r->size / SOME))));
}

static void make_old_pair(fixture *r)
{
    tn_collect(r->thread, TN_COLLECT_FULL);
}

static void make_two_old_arrays(fixture *r)
{
    populate(r);
    r->other = new_refs(r, r->size);
    tn_collect(r->thread, TN_COLLECT_FULL);
}

static void make_two_byte_arrays(fixture *r)
{
    r->subject = must(r, tn_new_array(r->thread, r->bytes, r->size));
    r->other = must(r, tn_new_array(r->thread, r->bytes, r->size));
    tn_array_fill(r->thread, r->subject, 0, r->size, "x");
}

static void pin_others(fixture *r)
{
    populate(r);
    for (size_t i = 0; i < r->size; i++)
        tn_pin(r->thread, *slot_of(r->subject, i));
}

static void make_globals(fixture *r)
{
    for (size_t i = 0; i < r->size; i++)
        must(r, tn_global_new(r->thread, r->subject));
}

static void make_weak(fixture *r)
{
    r->other = must(r, tn_weak_new(r->thread, r->subject, TN_WEAK));
}

static void hold_monitor(fixture *r)
{
    tn_monitor_enter(r->thread, r->subject);
}

static const tn_class *aligned_class, *sized_class;

static void define_aligned_class(fixture *r)
{
    tn_layout layout = {"aligned", sizeof(node), .alignment = r->size};
    aligned_class = must(r, tn_class_define(r->thread, &layout));
}

static void define_sized_class(fixture *r)
{
    tn_layout layout = {"sized", 2 * sizeof(size_t), .element = TN_REF, .has_raw_part = true,
                        .size_offset = sizeof(size_t)};
    sized_class = must(r, tn_class_define(r->thread, &layout));
}

static void make_byte_array(fixture *r)
{
    r->subject = must(r, tn_new_array(r->thread, r->bytes, r->size));
}

static void *allocate_with_malloc(size_t size, void *)
{
    return malloc(size);
}

static void deallocate_with_free(void *block, size_t, void *)
{
    free(block);
}

static void reopen_with_allocator(fixture *r)
{
    fixture_close(r);
    tn_error error;
    if (!tn_set_allocator(&(tn_allocator){allocate_with_malloc, deallocate_with_free, NULL},
                          &error))
        errx(EXIT_FAILURE, "%s", error.message);
    fixture_open(r, r->size, CALL_FLAGS);
}

static sem_t idling;

static void *idle(void *heap)
{
    tn_block_begin(checked(tn_attach(heap)));
    sem_post(&idling);
    for (;;)
        pause();
    return NULL;
}

/* A lock can do without atomic instructions until there is a second thread. */
static void start_idle_threads(fixture *r)
{
    sem_init(&idling, 0, 0);
    pthread_t id;
    for (size_t i = 1; i < r->size && pthread_create(&id, NULL, idle, r->heap) == 0; i++)
        sem_wait(&idling);
}

static ucontext_t main_context, echo_context;
static tn_thread *echo_thread;
static tn_fiber *echo_fiber;

static void enter_echo_context(void *)
{
    swapcontext(&main_context, &echo_context);
}

static void leave_echo_context(void *)
{
    swapcontext(&echo_context, &main_context);
}

/* Switches back at once, in the way that it was resumed. */
static void run_echo_loop(void)
{
    for (;;)
        if (tn_fiber_current(echo_thread))
            tn_fiber_switch(echo_thread, NULL, leave_echo_context, NULL);
        else
            leave_echo_context(NULL);
}

static void make_echo_fiber(fixture *r)
{
    static char stack[64 * KIB];
    getcontext(&echo_context);
    echo_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&echo_context, run_echo_loop, 0);
    echo_thread = r->thread;
    echo_fiber = must(r, tn_fiber_new(r->thread, stack, sizeof stack));
    tn_collect(r->thread, TN_COLLECT_FULL);
}

/* A new string of 16 hexadecimal digits, and then the table's. */
static void *intern_number(const fixture *r, size_t number)
{
    enum { DIGITS = 16 };
    void *string = must(r, tn_new_array(r->thread, r->bytes, DIGITS));
    char *digits = (char *)tn_deref(string) + sizeof(size_t);
    for (size_t i = 0; i < DIGITS; i++, number /= 16)
        digits[i] = (char)('a' + number % 16);
    return must(r, tn_intern(r->thread, string));
}

static void intern_many(fixture *r)
{
    r->subject = new_refs(r, r->size);
    for (size_t i = 0; i < r->size; i++)
        put(r, i, intern_number(r, i));
}

static const tn_class *node_class(tn_thread *thread, tn_loader *loader, const char *name, void *r)
{
    (void)thread;
    (void)loader;
    (void)name;
    return ((fixture *)r)->node;
}

/* ---- Calls ---- */

static void define_classes(fixture *r, size_t count)
{
    enum { MOST_FIELDS = 64 };
    tn_field fields[MOST_FIELDS];
    char names[MOST_FIELDS][3];
    for (size_t i = 0; i < r->size; i++) {
        memcpy(names[i], (char[]){(char)('a' + i / 8), (char)('a' + i % 8), '\0'}, sizeof *names);
        fields[i] = (tn_field){names[i], i * sizeof(void *), TN_REF};
    }
    tn_layout layout = {"defined", r->size * sizeof(void *), fields, .field_count = r->size};
    for (size_t i = 0; i < count; i++)
        must(r, tn_class_define(r->thread, &layout));
}

static void dump_heap(fixture *r, size_t count)
{
    char directory[] = P_tmpdir "/tenure-measure-XXXXXX";
    if (!mkdtemp(directory))
        err(EXIT_FAILURE, "%s", directory);
    char path[sizeof directory + sizeof "/dump"];
    snprintf(path, sizeof path, "%s/dump", directory);
    for (size_t i = 0; i < count && tn_heap_dump(r->thread, path); i++)
        unlink(path);
    rmdir(directory);
}

static void print_histograms(fixture *r, size_t count)
{
    FILE *out = checked(fopen("/dev/null", "w"));
    for (size_t i = 0; i < count; i++)
        tn_heap_histogram(r->thread, out);
    fclose(out);
}

static void ignore_object(void *object, const tn_object_info *info, void *user)
{
    (void)object;
    (void)info;
    (void)user;
}

static size_t scattered(const fixture *r, size_t i)
{
    return i * 40503 & (r->size - 1);
}

static void allocate_with_cursor(fixture *r, size_t count)
{
    tn_thread *t = r->thread;
    tn_cursor cursor = TN_CURSOR_INIT;
    for (size_t i = 0; i < count; i++)
        tn_keep_alive(must(r, r->size ? tn_cursor_new_array(t, &cursor, r->bytes, r->size)
                                      : tn_cursor_new(t, &cursor, r->node)));
    tn_cursor_release(t, &cursor);
}

/* ---- Tagged values, and a traced buffer of them ---- */

static const tn_encoding tagged_integers = {1, 0, 0, UINT64_MAX};

typedef struct {
    tn_value *slots;
    size_t count;
    tn_dirty_range dirty;
    tn_value field;
} value_stack;

static void trace_whole_stack(tn_visitor *visitor, void *object)
{
    value_stack *stack = object;
    tn_visit_values(visitor, stack->slots, stack->count);
}

static void trace_dirty_stack(tn_visitor *visitor, void *object)
{
    value_stack *stack = object;
    tn_visit_value_range(visitor, stack->slots, stack->count, &stack->dirty);
}

static value_stack *get_stack(const fixture *r)
{
    return tn_deref(r->subject);
}

static void make_stack(fixture *r, void (*trace)(tn_visitor *, void *))
{
    static tn_value slots[LOTS];
    static const tn_field field = TN_FIELD(value_stack, field, TN_VALUE);
    fixture_close(r);
    fixture_open_with(r, r->size, (tn_config){.flags = CALL_FLAGS, .encoding = tagged_integers});
    tn_layout layout = {TN_TYPE(value_stack), .fields = &field, .field_count = 1, .trace = trace};
    r->subject = must(r, tn_new(r->thread, must(r, tn_class_define(r->thread, &layout))));
    *get_stack(r) = (value_stack){slots, .count = r->size};
}

static void make_young_stack(fixture *r)
{
    make_stack(r, trace_dirty_stack);
}

static void make_old_stack(fixture *r)
{
    make_stack(r, trace_whole_stack);
    tn_collect(r->thread, TN_COLLECT_FULL);
}

static void make_old_dirty_stack(fixture *r)
{
    make_stack(r, trace_dirty_stack);
    tn_collect(r->thread, TN_COLLECT_FULL);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// clang-format off
REPEAT(create_heap, fixture fresh; fixture_open(&fresh, 0, "-Xmx%zum", r->size); fixture_close(&fresh))
REPEAT(reattach, tn_detach(t); r->thread = t = checked(tn_attach(r->heap)))
REPEAT(load_class, must(r, tn_class_load(t, NULL, "java/lang/Object", node_class, r)))
REPEAT(test_class, tn_class_is_a(tn_class_of(t, r->subject), r->mortal))
REPEAT(new_metadata, must(r, tn_metadata_new(t, NULL, r->size)))
REPEAT(new_instance, new_node(r))
REPEAT(new_mortal, must(r, tn_new(t, r->mortal)))
REPEAT(new_bytes, must(r, tn_new_array(t, r->bytes, r->size)))
REPEAT(try_new, must(r, tn_try_new(t, r->node, 0)); tn_poll(t))
REPEAT(new_fixed, must(r, tn_new_fixed(t, r->bytes, r->size)))
REPEAT(clone_array, must(r, tn_clone(t, r->subject)))
REPEAT(new_aligned, must(r, tn_new(t, aligned_class)))
REPEAT(new_sized, must(r, tn_new_sized(t, sized_class, r->size, 2)))
REPEAT(grow_array, must(r, tn_array_resize(t, must(r, tn_new_array(t, r->bytes, r->size)), 2 * r->size)))
REPEAT(resize_array, r->subject = must(r, tn_array_resize(t, r->subject, r->size + (i + 1) % 2 * SOME)))
REPEAT(find_object, must(r, tn_find_object(t, &node_of(*slot_of(r->subject, scattered(r, i)))->right)))
REPEAT(find_moved_object, r->other = new_node(r); tn_collect(t, TN_COLLECT_YOUNG);
       must(r, tn_find_object(t, node_of(r->other))))
REPEAT(store_other, tn_store(t, r->subject, &node_of(r->subject)->left, r->other))
REPEAT(store_new, put(r, scattered(r, i), new_node(r)))
REPEAT(store_volatile, tn_store_volatile(t, r->subject, &node_of(r->subject)->left, r->other))
REPEAT(swap, void **slot = &node_of(r->subject)->left; void *expected = *slot;
       tn_compare_and_swap(t, r->subject, slot, &expected, r->other))
REPEAT(touch, tn_touch(t, r->subject))
REPEAT(touch_top, tn_touch_range(t, r->subject, &get_stack(r)->dirty, r->size - 1, 1))
REPEAT(touch_and_collect, touch(r, 1); tn_collect(t, TN_COLLECT_YOUNG))
REPEAT(touch_top_and_collect, touch_top(r, 1); tn_collect(t, TN_COLLECT_YOUNG))
REPEAT(store_value, tn_store_value(t, r->subject, &get_stack(r)->field, (tn_value)r->other))
REPEAT(store_encoded, tn_store_encoded(t, r->subject, &get_stack(r)->field, (tn_value)r->other,
       &tagged_integers))
REPEAT(store_integer, tn_store_encoded(t, r->subject, &get_stack(r)->field, i << 1 | 1,
       &tagged_integers))
REPEAT(new_and_release, allocate_with_cursor(r, 1); (void)t)
REPEAT(get_class, tn_keep_alive(tn_class_of(t, r->subject)))
REPEAT(link_root, TN_ROOT(t, r->other); __asm__("" ::: "memory"))
REPEAT(new_keeping, must(r, tn_new_keeping(t, r->node, &r->subject, &r->other)))
REPEAT(push_root, tn_root_push(t, &r->other); __asm__("" ::: "memory"); tn_root_pop(t, 1))
REPEAT(new_global, tn_global_free(t, must(r, tn_global_new(t, r->other))))
REPEAT(poll_once, tn_poll(t))
REPEAT(test_poll, if (tn_poll_is_pending(t)) fixture_fail(r))
REPEAT(keep_alive, tn_keep_alive(r->subject))
REPEAT(rebind, tn_thread_unbind(t); tn_thread_bind(t))
REPEAT(new_fiber, tn_fiber_free(t, must(r, tn_fiber_new(t, NULL, 0))))
REPEAT(new_owned_fiber, tn_fiber *fiber = must(r, tn_fiber_new(t, NULL, 0));
       tn_fiber_set_owner(t, fiber, r->subject, &node_of(r->subject)->left))
REPEAT(touch_fiber, tn_fiber_touch(t, echo_fiber))
REPEAT(switch_fiber, tn_fiber_switch(t, echo_fiber, enter_echo_context, NULL))
REPEAT(switch_context, enter_echo_context(NULL))
REPEAT(block, tn_block_begin(t); tn_block_end(t))
REPEAT(count_external, tn_external_bytes(t, i % 2 ? -64 : 64))
REPEAT(pin, tn_pin(t, r->other); tn_unpin(t, r->other))
REPEAT(hash_new, tn_identity_hash(t, new_node(r)))
REPEAT(hash_again, tn_identity_hash(t, r->subject))
REPEAT(enter_monitor, tn_monitor_enter(t, r->subject); tn_monitor_exit(t, r->subject))
REPEAT(lock_mutex, pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex))
REPEAT(notify, tn_monitor_notify(t, r->subject))
REPEAT(wait_briefly, tn_monitor_wait(t, r->subject, 0))
REPEAT(new_weak, must(r, tn_weak_new(t, r->subject, TN_WEAK)))
REPEAT(get_weak, must(r, tn_weak_get(t, r->other)))
REPEAT(new_ephemeron, must(r, tn_ephemeron_new(t, r->subject, r->other)))
REPEAT(finalize, tn_finalize_later(t, new_node(r)); while (tn_next_finalizable(t)) continue)
REPEAT(intern_known, intern_number(r, scattered(r, i)))
REPEAT(intern_unknown, intern_number(r, r->serial++))
REPEAT(new_block, tn_direct_free(t, must(r, tn_direct_allocate(t, r->size))))
REPEAT(new_buffer, must(r, tn_buffer_new(t, r->size)))
REPEAT(copy_array, tn_array_copy(t, r->other, 0, r->subject, 0, r->size))
REPEAT(move_memory, memmove(slot_of(r->other, 0), slot_of(r->subject, 0), r->size * sizeof(void *)))
REPEAT(fill_array, tn_array_fill(t, r->subject, 0, r->size, &r->other))
REPEAT(inspect, tn_object_info info; tn_inspect(t, r->subject, &info))
REPEAT(read_stats, tn_stats stats; tn_heap_stats(r->heap, &stats))
REPEAT(collect_young, tn_collect(t, TN_COLLECT_YOUNG))
REPEAT(collect_full, tn_collect(t, TN_COLLECT_FULL))
REPEAT(request_young, tn_request_collection(t, TN_COLLECT_YOUNG))
REPEAT(query_cycle, tn_collect_step(t, 0))
REPEAT(step_cycle, tn_request_collection(t, TN_COLLECT_CYCLE); while (tn_collect_step(t, 1000000)) continue)
REPEAT(trim_heap, tn_heap_trim(t))
REPEAT(verify, if (!tn_heap_verify(t)) fixture_fail(r))
REPEAT(walk, tn_heap_walk(t, ignore_object, NULL))

const probe calls[] = {
    {"Create a heap of N MiB, attach, allocate and destroy", {16, 8192}, .repeat = create_heap},
    {"`tn_detach` and `tn_attach`", .repeat = reattach},
    {"`tn_class_define`, N fields", {1, 64}, .repeat = define_classes},
    {"`tn_class_load`, already loaded", .repeat = load_class},
    {"`tn_class_of` and `tn_class_is_a`", .repeat = test_class},
    {"`tn_class_of`", .repeat = get_class},
    {"`tn_metadata_new`, N bytes", {FEW, SOME}, .repeat = new_metadata},
    {"`tn_new`", .repeat = new_instance},
    {"`tn_new_keeping`", .repeat = new_keeping},
    {"`tn_new` with a destructor", .repeat = new_mortal},
    {"`tn_new_array`, N bytes", {FEW, SOME, LOTS, MANY}, .repeat = new_bytes},
    {"`tn_cursor_new`", .repeat = allocate_with_cursor},
    {"`tn_cursor_new_array`, N bytes", {FEW, SOME, LOTS}, .repeat = allocate_with_cursor},
    {"`tn_cursor_new` and `tn_cursor_release`", .repeat = new_and_release},
    {"`tn_try_new` and `tn_poll`", .repeat = try_new},
    {"`tn_new_fixed`, N bytes", {FEW, LOTS}, .repeat = new_fixed},
    {"`tn_clone`, N references", {FEW, LOTS}, clone_array, .prepare = make_old_nodes},
    {"`tn_new`, aligned to N", {16, 64}, new_aligned, .prepare = define_aligned_class},
    {"`tn_new_sized`, N bytes", {64, SOME}, new_sized, .prepare = define_sized_class},
    {"`tn_new_array` of N bytes and `tn_array_resize` to twice that", {FEW, SOME}, .repeat = grow_array},
    {"`tn_array_resize` by 1 KiB, N bytes", {LOTS, MANY}, resize_array, .prepare = make_byte_array},
    {"`tn_find_object` among N", {FEW, MANY}, find_object, .prepare = make_indexed_nodes},
    {"`tn_new`, a young collection and `tn_find_object`, beside N", {FEW, MANY}, find_moved_object,
     .prepare = make_old_nodes},
    {"`tn_store`, young into young", .repeat = store_other},
    {"`tn_store`, old into old", .repeat = store_other, make_old_pair},
    {"`tn_new` and `tn_store` into an old array of N", {FEW, MANY}, store_new,
     .prepare = make_old_nodes},
    {"`tn_store_value`, young into young", .repeat = store_value, make_young_stack},
    {"`tn_store_encoded`, young into young", .repeat = store_encoded, make_young_stack},
    {"`tn_store_encoded`, an integer", .repeat = store_integer, make_young_stack},
    {"`tn_store_volatile`", .repeat = store_volatile},
    {"`tn_compare_and_swap`", .repeat = swap},
    {"`tn_touch`, old array of N", {FEW, LOTS}, touch, .prepare = make_old_nodes},
    {"`tn_touch_range`, the top of N traced values", {FEW, LOTS}, touch_top,
     .prepare = make_old_dirty_stack},
    {"`tn_touch_range` and a young collection, N traced values", {FEW, LOTS},
     touch_top_and_collect, .prepare = make_old_dirty_stack},
    {"`tn_touch` and a young collection, N traced values", {FEW, LOTS}, touch_and_collect,
     .prepare = make_old_stack},
    {"`TN_ROOT`", .repeat = link_root},
    {"`tn_root_push` and `tn_root_pop`", .repeat = push_root},
    {"`tn_global_new` and `tn_global_free` beside N", {1, MANY}, new_global,
     .prepare = make_globals},
    {"`tn_poll`", .repeat = poll_once},
    {"`tn_poll_is_pending`", .repeat = test_poll},
    {"`tn_keep_alive`", .repeat = keep_alive},
    {"`tn_block_begin` and `tn_block_end`", .repeat = block},
    {"`tn_thread_unbind` and `tn_thread_bind`", .repeat = rebind},
    {"`tn_fiber_new` and `tn_fiber_free`", .repeat = new_fiber},
    {"`tn_fiber_new` and `tn_fiber_set_owner`", .repeat = new_owned_fiber},
    {"`tn_fiber_touch`", .repeat = touch_fiber, make_echo_fiber},
    {"`tn_fiber_switch` there and back, with `swapcontext`", .repeat = switch_fiber,
     make_echo_fiber},
    {"For comparison, `swapcontext` there and back", .repeat = switch_context, make_echo_fiber},
    {"`tn_external_bytes`", .repeat = count_external},
    {"`tn_pin` and `tn_unpin` beside N", {1, LOTS}, pin, .prepare = pin_others},
    {"`tn_new` and `tn_identity_hash`", .repeat = hash_new},
    {"`tn_identity_hash` again", .repeat = hash_again},
    {"Enter and exit a monitor, N threads attached", {1, 2}, enter_monitor,
     .prepare = start_idle_threads},
    {"For comparison, a pthread mutex", {1, 2}, lock_mutex, .prepare = start_idle_threads},
    {"`tn_monitor_notify`, no waiter", .repeat = notify, hold_monitor},
    {"`tn_monitor_wait`, no time", .repeat = wait_briefly, hold_monitor},
    {"`tn_weak_new`", .repeat = new_weak},
    {"`tn_weak_get`", .repeat = get_weak, make_weak},
    {"`tn_ephemeron_new`", .repeat = new_ephemeron},
    {"`tn_new`, `tn_finalize_later` and `tn_next_finalizable`", .repeat = finalize},
    {"Make a string and `tn_intern` it, one of N known", {SOME, MANY}, intern_known, intern_many,
     .twin = "intern-known"},
    {"Make a string and `tn_intern` it, unknown", .repeat = intern_unknown,
     .twin = "intern-unknown"},
    {"`tn_direct_allocate` and `tn_direct_free`, N bytes", {64, MANY}, .repeat = new_block},
    {"The same with `malloc` through `tn_set_allocator`", {64, MANY}, new_block,
     .prepare = reopen_with_allocator},
    {"`tn_buffer_new`, N bytes", {64, LOTS}, new_buffer, .twin = "buffer"},
    {"`tn_array_copy`, N bytes", {FEW, MANY}, copy_array, .prepare = make_two_byte_arrays},
    {"`tn_array_copy`, N old references", {FEW, MANY}, copy_array, .prepare = make_two_old_arrays},
    {"For comparison, `memmove`", {FEW, MANY}, move_memory, .prepare = make_two_old_arrays},
    {"`tn_array_fill`, N old references", {FEW, MANY}, fill_array, .prepare = make_old_nodes},
    {"`tn_inspect`", .repeat = inspect},
    {"`tn_heap_stats`", .repeat = read_stats},
    {"`tn_collect`, young, beside N old objects", {FEW, MANY}, collect_young,
     .prepare = make_old_nodes},
    {"`tn_collect`, full, N objects", {FEW, MANY}, collect_full, .prepare = make_old_nodes},
    {"`tn_request_collection`, already pending", .repeat = request_young},
    {"`tn_collect_step`, no budget", .repeat = query_cycle},
    {"A cycle by `tn_collect_step`, N objects", {FEW, MANY}, step_cycle, .prepare = make_old_nodes},
    {"`tn_heap_trim`, N objects", {FEW, MANY}, trim_heap, .prepare = make_old_nodes},
    {"`tn_heap_verify`, N objects", {FEW, MANY}, verify, .prepare = make_old_nodes},
    {"`tn_heap_walk`, N objects", {FEW, MANY}, walk, .prepare = make_old_nodes},
    {"`tn_heap_histogram`, N objects", {FEW, MANY}, print_histograms, .prepare = make_old_nodes},
    {"`tn_heap_dump`, N objects", {FEW, MANY}, dump_heap, .prepare = make_old_nodes},
    {0},
};
// clang-format on

/* Doubles the batch until one is long enough. The earlier ones warm up. */
static double time_batches(fixture *r, void (*repeat)(fixture *, size_t), uint64_t min_ns)
{
    for (size_t count = 1;; count *= 2) {
        uint64_t start = now_ns();
        repeat(r, count);
        uint64_t elapsed = now_ns() - start;
        tn_status status = tn_last_error(r->thread)->status;
        if (status != TN_OK && status != TN_NEEDS_POLL) /* or a refusal would pass for speed */
            fixture_fail(r);
        if (elapsed >= min_ns && count > 1)
            return (double)elapsed / (double)count;
    }
}

double time_call(fixture *r, const probe *call, size_t size)
{
    fixture_open(r, size, CALL_FLAGS);
    if (call->prepare)
        call->prepare(r);
    return time_batches(r, call->repeat, call->twin ? TWIN_BATCH_NS : BATCH_NS);
}

double monitor_against_mutex(fixture *r, size_t threads)
{
    fixture_open(r, threads, CALL_FLAGS);
    start_idle_threads(r);
    return time_batches(r, enter_monitor, BATCH_NS) / time_batches(r, lock_mutex, BATCH_NS);
}
