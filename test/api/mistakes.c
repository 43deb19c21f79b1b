/* Each test plants one of an embedder's mistakes, and reads what the heap says about it. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/encodings.h"
#include "support/fixture.h"
#include "support/process.h"

SUITE(mistakes);

/* The stress mode, with only the collections that a test asks for. */
#define MOVING "-Xmx32m -Xmn8m -XX:StressInterval=100000000"
#define PROMOTING "-Xmx32m -XX:MaxTenuringThreshold=0"

static void assert_contains(const char *text, const char *part)
{
    cr_assert(strstr(text, part), "\"%s\" is not in \"%s\"", part, text);
}

static void assert_fault(const char *where, const char *what)
{
    cr_assert_not(tn_heap_verify(self), "nothing was found");
    assert_error(TN_CORRUPT_HEAP, where);
    assert_error(TN_CORRUPT_HEAP, what);
}

typedef struct {
    int signal; /* that ended the process, or 0 */
    char errors[8192];
} outcome;

static outcome run_in_child(void (*body)(void))
{
    outcome result = {0};
    FILE *errors = tmpfile();
    cr_assert_not_null(errors);
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(errors), STDERR_FILENO);
        body();
        _exit(0);
    }
    int status = 0;
    cr_assert_eq(waitpid(child, &status, 0), child);
    result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    cr_assert_geq(pread(fileno(errors), result.errors, sizeof result.errors - 1, 0), 0);
    fclose(errors);
    return result;
}

/* ---- A missing root ---- */

static void build_list_without_a_root(void)
{
    void *head = NULL;
    for (size_t id = 0; id < 10000; id++) {
        void *fresh = new_node(id);
        as_node(fresh)->next = head;
        head = fresh;
    }
}

Test(mistakes, the_stress_flag_alone_stops_a_program_that_lacks_a_root)
{
    open_heap("-Xmx32m -XX:+StressGC");
    outcome result = run_in_child(build_list_without_a_root);
    cr_assert_eq(result.signal, SIGABRT);
    assert_contains(result.errors, "the heap is corrupt before collection 1: field 'next' of");
    assert_contains(result.errors, "a stale reference to a 'node' that collection 0 ");
}

Test(mistakes, a_stale_reference_is_still_known_many_collections_later)
{
    const size_t lengths[] = {8, 100 * KIB};
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        open_heap(MOVING);
        collect_young();
        collect_young();
        void *stale = new_bytes(lengths[i / 2]);
        tn_collect(self, i % 2 ? TN_COLLECT_FULL : TN_COLLECT_YOUNG);
        for (size_t later = 0; later < 20; later++) {
            keep(new_refs(lengths[i / 2] / sizeof(void *)));
            tn_collect(self, later % 4 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
        }
        keep(stale);
        assert_fault("the global root", "a stale reference to a 'bytes' that collection 2 ");
    }
}

Test(mistakes, a_stale_reference_beside_a_pin_is_known_too)
{
    open_heap(MOVING);
    cr_assert(tn_pin(self, new_node(0)));
    make_garbage(KIB);
    void *stale = new_node(1);
    collect_young();
    keep_nodes(100);
    keep(stale);
    assert_fault("the global root", "a stale reference to a 'node' that collection 0 ");
}

Test(mistakes, a_copy_of_a_root_goes_stale_unless_it_is_a_handle)
{
    open_heap(MOVING);
    void **root = keep(new_node(1));
    make_old(root);
    void *copy = *root;
    collect_full();
    tn_root_push(self, &copy);
    if (USES_HANDLES)
        assert_heap_is_sound();
    else
        assert_fault("local root 0 of thread", "a stale reference to a 'node'");
}

Test(mistakes, what_is_read_through_a_stale_reference_is_recognised)
{
    if (is_sanitized())
        cr_skip_test("the sanitizer reports the read itself");
    open_heap(MOVING);
    void *stale = new_node(1);
    collect_young();
    cr_assert_eq(as_node(stale)->id, 0xDEADDEADDEADDEADU);
    keep(as_node(stale)->next);
    assert_fault("the global root", "read through a stale reference");
}

Test(mistakes, a_stale_tagged_value_is_found_in_any_encoding)
{
    for (size_t i = 0; i < VALUE_STYLES; i++) {
        open_heap_with((tn_config){.flags = MOVING, .encoding = value_styles[i].encoding});
        void *stale = new_node(1);
        collect_young();
        value_array *values = as_values(new_values(4));
        values->at[2] = lookalike(&value_styles[i], stale, 0);
        assert_heap_is_sound();
        values->at[3] = box(&value_styles[i], stale, 0);
        assert_fault("element 3 of the 'values'", "a stale reference to a 'node'");
    }
}

Test(mistakes, without_stress_a_stale_reference_is_found_but_its_class_is_not)
{
    open_heap("-Xmx32m");
    void *stale = new_node(1);
    collect_young();
    keep(stale);
    assert_fault("a stale reference to where no object is", "-XX:+StressGC");
}

/* ---- A missing barrier ---- */

static void assign_without_barrier(void)
{
    void **owner = keep(new_node(1));
    collect_young();
    void *target = new_bytes(1);
    as_node(*owner)->other = target;
    collect_young();
}

Test(mistakes, a_missing_barrier_names_owner_field_and_target)
{
    open_heap(PROMOTING " -XX:+VerifyBeforeGC");
    outcome result = run_in_child(assign_without_barrier);
    cr_assert_eq(result.signal, SIGABRT);
    assert_contains(result.errors, "before collection 1: field 'other' of the 'node'");
    assert_contains(result.errors, "a young 'bytes'");
    assert_contains(result.errors, "tn_store");
}

Test(mistakes, one_barrier_does_not_excuse_another_element)
{
    const size_t lengths[] = {8, 100000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        open_heap(PROMOTING);
        void **array = keep(new_refs(lengths[i]));
        make_old(array);
        put_node(array, 6, 6);
        assert_heap_is_sound();
        as_refs(*array)->at[7] = as_refs(*array)->at[6];
        assert_fault("element 7 of the 'refs'", "a young 'node'");
        tn_touch(self, *array);
        assert_heap_is_sound();
    }
}

typedef struct {
    void **slot; /* outside the heap */
} upvalue;

static void trace_upvalue(tn_visitor *visitor, void *object)
{
    tn_visit(visitor, ((upvalue *)object)->slot);
}

Test(mistakes, a_traced_slot_needs_a_barrier_unless_it_is_also_a_root)
{
    open_heap(PROMOTING);
    void *variable = NULL;
    const tn_class *cls = define_class(
        (tn_layout){.name = "upvalue", .size = sizeof(upvalue), .trace = trace_upvalue});
    void **owner = keep(tn_new(self, cls));
    ((upvalue *)tn_deref(*owner))->slot = &variable;
    make_old(owner);
    variable = new_node(1);
    assert_fault("a traced slot of the 'upvalue'", "tn_touch");
    tn_root_push(self, &variable);
    assert_heap_is_sound();
}

Test(mistakes, a_store_with_the_wrong_owner_is_found)
{
    open_heap(PROMOTING);
    void **owner = keep(new_node(1));
    make_old(owner);
    void *buffer = NULL;
    void *target = new_node(2);
    tn_store(self, *owner, &buffer, target);
    assert_fault("lies in no old object", "the wrong owner");
}

/* ---- A slot that the layout leaves out ---- */

typedef struct {
    void *declared, *forgotten;
    uintptr_t number;
    char *cursor;
    char buffer[8];
} parser;

static const tn_field parser_fields[] = {TN_FIELD(parser, declared, TN_REF),
                                         TN_FIELD(parser, number, TN_I64)};

static void follow_buffer(void *object, uintptr_t old_place)
{
    ((parser *)object)->cursor += (ptrdiff_t)((uintptr_t)object - old_place);
}

static void **keep_parser(void (*moved)(void *, uintptr_t))
{
    tn_layout layout = {
        .name = "parser", .size = sizeof(parser), FIELDS(parser_fields), .moved = moved};
    void **root = keep(tn_new(self, define_class(layout)));
    parser *bytes = tn_deref(*root);
    bytes->cursor = bytes->buffer;
    return root;
}

static void collect_thrice(void)
{
    collect_young();
    collect_young();
    collect_full();
}

static void assert_one_warning(const char *text)
{
    outcome result = run_in_child(collect_thrice);
    cr_assert_eq(result.signal, 0);
    assert_contains(result.errors, text);
    cr_assert_eq(strchr(result.errors, '\n'), strrchr(result.errors, '\n'), "%s", result.errors);
}

Test(mistakes, an_undeclared_slot_draws_one_warning)
{
    open_heap(MOVING " -XX:+CheckLayouts");
    void **root = keep_parser(follow_buffer);
    void *target = new_node(1);
    ((parser *)tn_deref(*root))->number = (uintptr_t)target;
    auto result = run_in_child(collect_thrice);
    cr_assert_str_empty(result.errors);
    ((parser *)tn_deref(*root))->forgotten = target;
    assert_one_warning("after collection 0, offset 8 of a 'parser'");
}

Test(mistakes, a_missing_moved_callback_draws_one_warning)
{
    open_heap("-Xmx32m -XX:+CheckLayouts");
    keep_parser(NULL);
    assert_one_warning("offset 24 of a 'parser'");
}

Test(mistakes, a_store_to_an_undeclared_slot_is_a_fault)
{
    open_heap(PROMOTING);
    void **root = keep_parser(follow_buffer);
    make_old(root);
    void *target = new_node(1);
    tn_store(self, *root, &((parser *)tn_deref(*root))->forgotten, target);
    assert_fault("offset 8 of the 'parser'", "not a slot in its layout");
}

/* ---- Pointers that are not references ---- */

Test(mistakes, an_interior_pointer_names_both_classes)
{
    const size_t lengths[] = {32, 100 * KIB};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        open_heap("-Xmx32m");
        void **text = keep(new_bytes(lengths[i]));
        node *owner = as_node(new_node(1));
        owner->other = &as_bytes(*text)->at[16];
        assert_fault("field 'other' of the 'node'", "'bytes' there but its offset 24");
    }
}

static void assert_overwritten_length_is_named(size_t length, size_t new_length, int fill, bool old)
{
    open_heap("-Xmx32m");
    keep(new_bytes(8));
    void **array = keep(tn_new_array(self, define_array_class("victim", TN_I64), length));
    if (fill)
        memset(as_values(*array)->at, fill, length * sizeof(int64_t));
    keep_nodes(3);
    if (old)
        collect_full();
    char name[64];
    snprintf(name, sizeof name, "'victim' at %p", tn_deref(*array));
    as_values(*array)->length = new_length;
    cr_assert_not(tn_heap_verify(self));
    const char *message = tn_last_error(self)->message;
    cr_expect(strstr(message, name) && strstr(message, "length"), "%zu to %zu, %d, %d: %s", length,
              new_length, fill, old, message);
    as_values(*array)->length = length;
}

Test(mistakes, an_array_whose_length_was_overwritten_is_named)
{
    const size_t lengths[] = {10, 2000};
    for (size_t i = 0; i < 4 * COUNT_OF(lengths); i++) {
        size_t length = lengths[i / 4];
        for (size_t new_length = length - 10; new_length < length + 30; new_length++)
            if (new_length != length)
                assert_overwritten_length_is_named(length, new_length, i & 1 ? 0x5A : 0, i & 2);
        assert_overwritten_length_is_named(length, length + 500, 0, i & 2);
        assert_overwritten_length_is_named(length, SIZE_MAX, 0, i & 2);
    }
}

Test(mistakes, bytes_are_no_reference_in_handle_mode)
{
    open_heap("-Xmx32m");
    keep(tn_deref(new_node(1)));
    if (USES_HANDLES)
        assert_fault("the global root", "the bytes of a 'node' and not its handle");
    else
        assert_heap_is_sound();
}

Test(mistakes, a_reference_into_another_heap_is_a_fault_but_other_pointers_are_not)
{
    open_heap("-Xmx8m");
    tn_heap *other = tn_heap_create(&(tn_config){.flags = "-Xmx8m"}, NULL);
    tn_thread *thread = tn_attach(other);
    void *foreign = tn_new(thread, tn_class_define(thread, &(tn_layout){.name = "foreign"}));
    void **owner = keep(new_node(1));
    set_next(*owner, &other);
    assert_heap_is_sound();
    set_next(*owner, foreign);
    assert_fault("field 'next' of the 'node'", "in another heap");
    tn_heap_destroy(other);
}

/* ---- Writes out of bounds ---- */

Test(mistakes, a_write_past_an_array_blames_that_array)
{
    open_heap("-Xmx32m");
    void *array = new_bytes(16);
    new_node(1);
    memset(as_bytes(array)->at, 'x', 24);
    assert_fault("[walkable]", "past the end of the 'bytes'");
}

Test(mistakes, an_overwritten_length_is_found)
{
    const size_t lengths[] = {16, 100 * KIB};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        open_heap("-Xmx32m");
        as_refs(new_refs(lengths[i]))->length = SIZE_MAX / 8 + 1 + lengths[i];
        assert_fault("the length of the 'refs'", "overwritten");
    }
}

/* ---- Calls from the wrong place ---- */

static tn_thread *attached;
static atomic_size_t calls, successes;
static atomic_bool called_from_worker;

static void allocate_where_forbidden(void)
{
    calls++;
    successes += tn_new(attached, node_class) != NULL;
}

static void allocate_in_visitor(tn_visitor *visitor, void *unused)
{
    (void)visitor;
    (void)unused;
    allocate_where_forbidden();
    if (self != attached)
        called_from_worker = true;
}

static void allocate_in_destructor(void *object, void *user)
{
    allocate_in_visitor(object, user);
}

static void allocate_after_move(void *object, uintptr_t old_place)
{
    (void)old_place;
    allocate_in_visitor(NULL, object);
}

static void assert_refused_in_callback(void)
{
    cr_assert(calls > 0 && successes == 0);
    assert_error(TN_BAD_STATE, "tn_new was called from a callback");
    assert_heap_is_sound();
    calls = 0;
}

Test(mistakes, no_callback_may_allocate)
{
    const struct {
        tn_config config;
        tn_layout layout;
    } cases[] = {{.config.visit_roots = allocate_in_visitor},
                 {.config.sweep_weak = allocate_in_visitor},
                 {.layout.trace = allocate_in_visitor},
                 {.layout.moved = allocate_after_move},
                 {.layout.destroy = allocate_in_destructor}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_heap_with(cases[i].config);
        attached = self;
        tn_layout layout = cases[i].layout;
        layout.name = "careless";
        const tn_class *cls = define_class(layout);
        keep(tn_new(self, cls));
        tn_new(self, cls);
        calls = 0;
        collect_young();
        assert_refused_in_callback();
    }
}

Test(mistakes, nor_may_a_trace_callback_on_a_worker_thread)
{
    enum { COUNT = 50000 };
    open_heap(MOVING " -XX:ParallelGCThreads=4");
    attached = self;
    const tn_class *cls =
        define_class((tn_layout){.name = "careless", .trace = allocate_in_visitor});
    void **array = keep(new_refs(COUNT));
    for (size_t i = 0; i < COUNT; i++) {
        void *fresh = tn_new(self, cls);
        set_element(*array, i, fresh);
    }
    while (!called_from_worker)
        collect_full();
    assert_refused_in_callback();
}

static void *call_while_blocked(void *unused)
{
    allocate_where_forbidden();
    assert_error(TN_BAD_STATE, "tn_new was called while the thread is blocked");
    tn_collect(self, TN_COLLECT_FULL);
    assert_error(TN_BAD_STATE, "tn_collect was called while the thread is blocked");
    cr_assert_not(tn_heap_verify(self));
    assert_error(TN_BAD_STATE, "tn_heap_verify was called while the thread is blocked");
    return unused;
}

Test(mistakes, a_blocked_thread_is_refused_though_its_tlab_has_room)
{
    open_heap("-Xmx8m");
    attached = self;
    new_node(1);
    tn_blocking(self, call_while_blocked, NULL);
    cr_assert(calls == 1 && successes == 0 && collection_count() == 0);
    cr_assert_eq(id_of(new_node(2)), 2);
}

static void *borrow_thread(void *unused)
{
    allocate_where_forbidden();
    return unused;
}

Test(mistakes, a_thread_may_not_borrow_anothers_tn_thread)
{
    open_heap(MOVING);
    attached = self;
    new_node(1);
    pthread_t borrower;
    cr_assert_eq(pthread_create(&borrower, NULL, borrow_thread, NULL), 0);
    pthread_join(borrower, NULL);
    cr_assert(calls == 1 && successes == 0);
    assert_error(TN_BAD_STATE, "tn_new was called with a tn_thread that another thread attached");
}
