/* Creating and destroying heaps. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"

SUITE(heap);

static void assert_refused(tn_config config, tn_status status, const char *text)
{
    tn_error error;
    cr_assert_null(tn_heap_create(&config, &error), "accepted, though \"%s\" is wrong", text);
    cr_assert_eq(error.status, status, "%s", error.message);
    cr_assert_not_null(strstr(error.message, text), "no \"%s\" in: %s", text, error.message);
    cr_assert_null(tn_heap_create(&config, NULL));
}

static size_t max_heap_of(const tn_config *config)
{
    tn_error error;
    tn_heap *heap = tn_heap_create(config, &error);
    cr_assert_not_null(heap, "%s", error.message);
    tn_stats stats;
    tn_heap_stats(heap, &stats);
    tn_heap_destroy(heap);
    return stats.max_heap;
}

Test(heap, a_null_or_zero_config_gives_the_defaults)
{
    unsetenv("TENURE_OPTIONS");
    cr_assert_geq(max_heap_of(NULL), 16 * MIB);
    cr_assert_eq(max_heap_of(&(tn_config){0}), max_heap_of(NULL));
}

Test(heap, the_environment_wins_unless_it_is_ignored)
{
    setenv("TENURE_OPTIONS", "-Xmx48m", 1);
    cr_assert_eq(max_heap_of(&(tn_config){.flags = "-Xmx20m"}), 48 * MIB);
    cr_assert_eq(max_heap_of(&(tn_config){.flags = "-Xmx20m", .ignore_environment = true}),
                 20 * MIB);
}

Test(heap, a_bad_flag_is_named)
{
    assert_refused((tn_config){.flags = "-Xmx20q"}, TN_BAD_FLAG, "-Xmx20q");
    assert_refused((tn_config){.flags = "-XX:SurviorRatio=8"}, TN_BAD_FLAG, "SurviorRatio");
    assert_refused((tn_config){.flags = "-Xms32m -Xmx16m"}, TN_BAD_FLAG, "-Xms32m");
}

Test(heap, the_environment_cannot_change_the_reference_mode)
{
    setenv("TENURE_OPTIONS", USES_HANDLES ? "-XX:-UseHandles" : "-XX:+UseHandles", 1);
    assert_refused((tn_config){0}, TN_BAD_FLAG, "UseHandles");
}

Test(heap, a_bad_encoding_names_its_member)
{
    const uint64_t all = UINT64_MAX;
    assert_refused((tn_config){.encoding = {7, 3, 1, all << 3}}, TN_BAD_ARGUMENT, "tag_min");
    assert_refused((tn_config){.encoding = {3, 1, 4, all << 3}}, TN_BAD_ARGUMENT, "tag_max");
    assert_refused((tn_config){.encoding = {7, 1, 1, 0}}, TN_BAD_ARGUMENT, "address_mask");
    assert_refused((tn_config){.encoding = {7, 1, 1, all}}, TN_BAD_ARGUMENT, "address_mask");
    assert_refused((tn_config){.encoding = {1, 0, 0, 0xffff}}, TN_BAD_ARGUMENT, "address_mask");
    assert_refused((tn_config){.encoding = {15, 1, 1, all << 4}}, TN_BAD_ARGUMENT, "_mask");
}

Test(heap, another_abi_version_or_an_unknown_mode_is_refused)
{
    tn_error error;
    cr_assert_null(tn_heap_create_for(NULL, &error, TN_ABI_VERSION + 1, TN_COMPILED_MODE));
    cr_assert_eq(error.status, TN_BAD_ARGUMENT);
    cr_assert_not_null(strstr(error.message, "ABI"), "%s", error.message);
    cr_assert_null(tn_heap_create_for(NULL, &error, TN_ABI_VERSION, (tn_reference_mode)2));
    cr_assert_eq(error.status, TN_BAD_ARGUMENT);
}

Test(heap, allocating_in_a_heap_of_the_other_mode_is_refused)
{
    tn_reference_mode other = USES_HANDLES ? TN_DIRECT_REFERENCES : TN_HANDLE_REFERENCES;
    the_heap = tn_heap_create_for(NULL, NULL, TN_ABI_VERSION, other);
    self = tn_attach(the_heap);
    const tn_class *plain = define_class((tn_layout){.name = "plain", .size = 8});
    const tn_class *array = define_array_class("array", TN_I8);

    /* With room in the TLAB, the inline path itself has to notice. */
    cr_assert_not_null(tn_new_slow(self, plain, other));
    cr_assert_null(tn_new(self, plain));
    assert_error(TN_BAD_ARGUMENT, "TN_USE_HANDLES");
    cr_assert_null(tn_new_array(self, array, 0));
    assert_error(TN_BAD_ARGUMENT, "TN_USE_HANDLES");
    assert_heap_is_sound();
}

Test(heap, a_size_beyond_the_address_space_is_an_error)
{
    tn_error error = {0};
    cr_assert_null(tn_heap_create(&(tn_config){.flags = "-Xmx200t"}, &error));
    cr_assert(error.status == TN_OUT_OF_MEMORY || error.status == TN_BAD_FLAG, "%s", error.message);
}

Test(heap, the_defaults_fit_a_low_limit_on_address_space)
{
    if (is_sanitized())
        cr_skip_test("a sanitizer needs terabytes of address space");
    struct rlimit limit = {.rlim_cur = GIB, .rlim_max = GIB};
    cr_assert_eq(setrlimit(RLIMIT_AS, &limit), 0);
    open_heap_with((tn_config){0});
    void **list = keep(new_list(100000));
    collect_full();
    assert_list(*list, 100000);
    assert_refused((tn_config){.flags = "-Xmx4g"}, TN_OUT_OF_MEMORY, "");
}

Test(heap, success_leaves_the_last_error_alone)
{
    open_heap("-Xmx8m");
    cr_assert_eq(tn_last_error(self)->status, TN_OK);
    cr_assert_null(tn_new(self, bytes_class));
    make_garbage(16 * MIB);
    collect_full();
    assert_error(TN_BAD_ARGUMENT, "bytes");
}

static void use_a_heap(void)
{
    open_heap("-Xmx64m -XX:ParallelGCThreads=4");
    keep(new_list(30000));
    keep(tn_weak_new(self, new_bytes(MIB), TN_SOFT));
    cr_assert(tn_pin(self, new_node(0)));
    collect_young();
    collect_full();
    close_heap();
}

Test(heap, destroying_gives_back_threads_and_memory)
{
    size_t threads = thread_count();
    use_a_heap();
    size_t mapped = address_space_bytes(), resident = resident_bytes();
    for (size_t i = 0; i < 20; i++)
        use_a_heap();
    if (is_sanitized())
        return;                                 /* LeakSanitizer is then the judge. */
    cr_assert_leq(thread_count(), threads + 3); /* The kernel may lag behind the last join. */
    cr_assert_lt(address_space_bytes(), mapped + 400 * MIB);
    cr_assert_lt(resident_bytes(), resident + 8 * MIB);
}

/* ---- Several heaps ---- */

typedef struct {
    tn_heap *heap;
    tn_thread *thread;
    const tn_class *cls;
} interpreter;

static interpreter start_interpreter(void)
{
    interpreter it = {.heap = tn_heap_create(&(tn_config){.flags = "-Xmx8m"}, NULL)};
    cr_assert_not_null(it.heap);
    it.thread = tn_attach(it.heap);
    it.cls = tn_class_define(it.thread, tn_class_layout(node_class));
    return it;
}

static void grow_list(const interpreter *it, void **list, size_t id)
{
    for (size_t garbage = 0; garbage < 20; garbage++)
        tn_new(it->thread, it->cls);
    void *fresh = tn_new(it->thread, it->cls);
    *as_node(fresh) = (node){.next = *list, .id = id};
    *list = fresh;
}

static size_t length_of(void *list)
{
    size_t length = list ? as_node(list)->id + 1 : 0;
    for (size_t id = length; id-- > 0; list = as_node(list)->next)
        cr_assert_eq(as_node(list)->id, id);
    return length;
}

Test(heap, one_thread_uses_several_heaps_in_turn)
{
    enum { HEAPS = 8, LENGTH = 20000 };
    open_heap("-Xmx8m");
    interpreter all[HEAPS];
    void **lists[HEAPS];
    for (size_t i = 0; i < HEAPS; i++) {
        all[i] = start_interpreter();
        lists[i] = tn_global_new(all[i].thread, NULL);
    }
    for (size_t id = 0; id < LENGTH; id++)
        for (size_t i = 0; i < HEAPS; i++)
            grow_list(&all[i], lists[i], id);
    for (size_t i = 0; i < HEAPS; i++) {
        tn_collect(all[i].thread, TN_COLLECT_FULL);
        cr_assert_eq(length_of(*lists[i]), LENGTH);
        tn_heap_destroy(all[i].heap);
    }
    cr_assert_eq(collection_count(), 0);
}

static void run_interpreter(size_t index)
{
    (void)index;
    for (size_t round = 0; round < 3; round++) {
        interpreter it = start_interpreter();
        void **list = tn_global_new(it.thread, NULL);
        for (size_t id = 0; id < 20000; id++)
            grow_list(&it, list, id);
        cr_assert_eq(length_of(*list), 20000);
        tn_heap_destroy(it.heap);
    }
}

Test(heap, threads_create_and_destroy_heaps_at_once)
{
    open_heap("-Xmx8m");
    run_mutators(4, run_interpreter);
}

Test(heap, a_pointer_into_another_heap_is_left_alone)
{
    open_heap("-Xmx8m");
    interpreter other = start_interpreter();
    void *foreign = tn_new_fixed(other.thread, other.cls, 0);
    void **owner = keep(new_node(1));
    set_next(*owner, foreign);
    collect_young();
    collect_full();
    cr_assert_eq(as_node(*owner)->next, foreign);
    cr_assert_null(tn_class_of(self, foreign));
    tn_heap_destroy(other.heap);
}
