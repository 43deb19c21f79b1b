#include <sys/resource.h>

#include "observing.h"
#include "support/encodings.h"
#include "support/process.h"

OBSERVER_SUITE(dump);

static const char *read_dump(const char *path)
{
    return output_of("java -XX:TieredStopAtLevel=1 -Djava.io.tmpdir=. ReadDump '%s'", path);
}

static const char *dump_and_read(void)
{
    cr_assert(tn_heap_dump(self, "heap.hprof"), "%s", tn_last_error(self)->message);
    return read_dump("heap.hprof");
}

Test(dump, counts_fields_and_paths_are_right)
{
    open_heap("-Xmx64m");
    void **array = keep(new_refs(3));
    void **chain = keep(new_node(70));
    set_next(*chain, new_mortal(1));
    set_element(*array, 1, *chain);
    *chain = new_list(20000);
    make_garbage(MIB);
    void *local = new_mortal(2);
    tn_root_push(self, &local);
    cr_assert(tn_pin(self, new_mortal(3)));
    const char *seen = dump_and_read();
    tn_root_pop(self, 1);
    assert_has(seen, "^class node: 20001 of 640032 bytes");
    assert_has(seen, "^class mortal: 3 of 96 bytes");
    assert_has(seen, "^mortal#1 \\{next=null, other=null, id=1} < node#70 < refs\\[] < root;");
    assert_has(seen, "^refs\\[] \\[null, node#70, null] < root; retains 112$");
    assert_count(seen, "^mortal#[23] .* < root;", 2);
    cr_assert_eq(last_event()->cause, TN_CAUSE_HEAP_DUMP);
    cr_assert_str_eq(output_of("stat -c %%a heap.hprof"), "600\n");
}

typedef struct {
    tn_value tagged, number;
    double real;
    float single;
    int16_t small;
    void *hidden;
    size_t length;
    int32_t at[];
} medley;

static void trace_medley(tn_visitor *visitor, void *object)
{
    tn_visit(visitor, &((medley *)object)->hidden);
}

Test(dump, tagged_traced_and_trailing_parts_are_shown)
{
    static const tn_field fields[] = {TN_FIELD(medley, tagged, TN_VALUE),
                                      TN_FIELD(medley, number, TN_VALUE),
                                      TN_FIELD(medley, real, TN_F64),
                                      TN_FIELD(medley, single, TN_F32),
                                      {NULL, offsetof(medley, small), TN_I16}};
    const value_style *style = &value_styles[2];
    open_heap_with((tn_config){"-Xmx64m", .encoding = style->encoding});
    tn_layout layout = {"medley",          sizeof(medley),
                        FIELDS(fields),    .length_offset = offsetof(medley, length),
                        .element = TN_I32, .trace = trace_medley};
    layout.super = define_class(layout);
    layout.name = "heir";
    layout.field_count = 0;
    void *object = *keep(tn_new_array(self, define_class(layout), 3));
    void *values = *keep(new_values(2));
    medley *parts = tn_deref(object);
    *parts = (medley){box(style, new_mortal(1), 0), 42, 2.5, -1.5F, -7, new_mortal(2), 3};
    memcpy(parts->at, (int32_t[]){1, -2, 70000}, 3 * sizeof *parts->at);
    as_values(values)->at[0] = lookalike(style, object, 0);
    as_values(values)->at[1] = box(style, new_mortal(3), 0);
    cr_assert_eq(collection_count(), 0);

    const char *seen = dump_and_read();
    assert_has(seen, "^heir \\{tagged=mortal#1, tagged bits=[0-9]+, number=null, number bits=42, "
                     "real=2.5, single=-1.5, <offset 28>=-7, <elements>=int\\[], "
                     "<traced>=java.lang.Object\\[]} < root;");
    assert_has(seen, "^int\\[] 3 \\[1, -2, 70000] < heir < root;");
    assert_has(seen, "^mortal#2 .* < java.lang.Object\\[] < heir < root;");
    assert_has(seen, "^values\\[] \\[null, mortal#3] < root;");
}

Test(dump, a_raw_part_is_shown_as_bytes)
{
    typedef struct {
        size_t size, length;
        void *constants[];
    } method;
    open_heap("-Xmx64m");
    tn_layout layout = {TN_ARRAY_TYPE(method, constants), .element = TN_REF,
                        .length_offset = offsetof(method, length), .has_raw_part = true};
    layout.super = define_class(layout);
    layout.name = "subclass";
    void *reference =
        *keep(tn_new_sized(self, define_class(layout), sizeof(method) + sizeof(void *) + 3, 1));
    method *bytes = tn_deref(reference);
    bytes->constants[0] = new_mortal(1);
    memcpy(bytes->constants + 1, (int8_t[]){5, -6, 7}, 3);
    cr_assert_eq(collection_count(), 0);

    const char *dump = dump_and_read();
    assert_has(dump, "^subclass \\{<elements>=java.lang.Object\\[], <raw>=byte\\[]} < root;");
    assert_has(dump, "^byte\\[] 3 \\[5, -6, 7] < subclass < root;");
    assert_has(dump, "^mortal#1 .* < java.lang.Object\\[] < subclass < root;");
}

Test(dump, compressed_references_are_shown_as_references)
{
    typedef struct {
        tn_ref32 empty, array;
        int32_t number;
    } compressed;
    static const tn_field fields[] = {TN_FIELD(compressed, empty, TN_REF32),
                                      TN_FIELD(compressed, array, TN_REF32),
                                      TN_FIELD(compressed, number, TN_I32)};
    open_heap_with((tn_config){"-Xmx64m", .compressed_references = true});
    void *owner =
        *keep(tn_new(self, define_class((tn_layout){TN_TYPE(compressed), FIELDS(fields)})));
    void *array = tn_new_array(self, define_array_class("refs32", TN_REF32), 3);
    tn_ref32 element = tn_encode32(new_mortal(1));
    cr_assert(tn_array_fill(self, array, 1, 1, &element));
    *(compressed *)tn_deref(owner) = (compressed){.array = tn_encode32(array), .number = 7};
    cr_assert_eq(collection_count(), 0);

    const char *seen = dump_and_read();
    assert_has(seen, "^compressed \\{empty=null, array=refs32\\[], number=7} < root;");
    assert_has(seen, "^refs32\\[] \\[null, mortal#1, null] < compressed < root;");
}

Test(dump, weak_objects_give_no_path_and_statics_do)
{
    static const tn_field statics[] = {TN_FIELD(node, next, TN_REF), TN_FIELD(node, id, TN_I64)};
    open_heap("-Xmx64m");
    void **key = keep(new_node(1));
    keep(tn_weak_new(self, new_mortal(2), TN_SOFT));
    keep(tn_ephemeron_new(self, *key, new_mortal(3)));
    const tn_class *cls =
        define_class((tn_layout){.name = "demo/Holder",
                                 .loader = tn_loader_new(self, *keep(new_node(4)), NULL, NULL),
                                 .static_size = sizeof(node),
                                 .static_fields = statics,
                                 .static_field_count = COUNT_OF(statics)});
    node *variables = tn_class_statics(cls);
    variables->id = 99;
    tn_store_static(self, cls, &variables->next, new_mortal(5));
    tn_class_set_mirror(self, cls, new_mortal(6));

    const char *seen = dump_and_read();
    assert_has(seen, "^tenure.Weak \\{.*referent=mortal#2} < root;");
    assert_has(seen, "^mortal#2 .* < nothing;");
    assert_has(seen, "^tenure.Ephemeron \\{value=mortal#3, referent=node#1} < root;");
    assert_has(seen, "^class demo.Holder: .*next=mortal#5, id=99, <mirror>=mortal#6, "
                     "<loader>=node#4");
    assert_count(seen, "^mortal#[56] .* < class demo.Holder < root;", 2);
}

Test(dump, names_and_sizes_that_java_lacks_do_not_upset_the_reader)
{
    enum { FIELD_COUNT = 70000 };
    static const char *const names[] = {"[odd", "list[]", "java/lang/Object", "<html>", "a\nb", ""};
    static tn_field fields[FIELD_COUNT];
    open_heap("-Xmx64m");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        keep(tn_new(self, define_class((tn_layout){.name = names[i]})));
    keep(tn_new_array(self, define_array_class("[Ldemo/Pair;", TN_REF), 1));
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = (tn_field){"f", i * sizeof(void *), TN_REF};
    const tn_class *wide = define_class((tn_layout){"wide", 8 * FIELD_COUNT, FIELDS(fields)});
    void **all = keep(new_refs(21));
    for (size_t i = 0; i < 21; i++) {
        void *object = tn_new(self, wide);
        set_element(*all, i, object);
    }
    void *marker = new_mortal(1);
    void *last = as_refs(*all)->at[20];
    tn_store(self, last, (void **)tn_deref(last) + FIELD_COUNT - 1, marker);

    const char *seen = dump_and_read();
    assert_count(seen, "^class ('\\[odd'|'list\\[]'|'java.lang.Object'|'<html>'|a\\?b|''): 1 ", 6);
    assert_has(seen, "^class demo.Pair\\[]: 1 ");
    assert_has(seen, "^mortal#1 .* < java.lang.Object\\[] < wide < refs\\[] < root;");
}

Test(dump, an_array_too_long_for_a_record_goes_in_pieces)
{
    open_heap("-Xmx64m -XX:HeapDumpSegmentSize=256k");
    void **array = keep(new_refs(100000));
    void *marker = new_mortal(1);
    set_element(*array, 99999, marker);
    as_bytes(*keep(new_bytes(600000)))->at[256 * KIB] = 7;
    const char *seen = dump_and_read();
    assert_has(seen, "^mortal#1 .* < java.lang.Object\\[] < refs\\[] < root;");
    assert_has(seen, "^byte\\[] 262144 \\[7, 0, .* < java.lang.Object\\[] < bytes < root;");
    assert_has(seen, "^byte\\[] 75712 ");
}

Test(dump, it_needs_no_memory_in_proportion_to_the_heap)
{
    open_heap("-Xmx256m");
    keep(new_list(1500000));
    collect_full();
    size_t before = peak_resident_bytes();
    cr_assert(tn_heap_dump(self, "heap.hprof"));
    cr_assert(is_sanitized() || peak_resident_bytes() < before + 4 * MIB);
}

static void dump_past_the_size_limit(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100 * KIB, 100 * KIB});
    if (!tn_heap_dump(self, "heap.hprof"))
        puts(tn_last_error(self)->message);
}

Test(dump, a_failure_overwrites_nothing_and_leaves_nothing)
{
    open_heap("-Xmx64m");
    keep(new_list(20000));
    write_text("precious", "intact");
    cr_assert_not(tn_heap_dump(self, "precious"));
    assert_error(TN_IO_ERROR, "'precious' cannot be written: File exists");
    cr_assert_str_eq(text_of("precious"), "intact");
    cr_assert_not(tn_heap_dump(self, NULL));
    assert_error(TN_BAD_ARGUMENT, "NULL");
    cr_assert_eq(run_child(dump_past_the_size_limit), 0);
    assert_has(text_of("out"), "File too large");
    cr_assert_not(exists("heap.hprof"));
}

static void run_out_twice(void)
{
    open_heap("-Xmx4m -Xmn1m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=dumps");
    void **chain = keep(NULL);
    printf("class refs\\[]: %zu of", fill_heap(chain, 100));
    fill_heap(chain, 100);
    assert_error(TN_OUT_OF_MEMORY, "Java heap space");
}

Test(dump, the_first_out_of_memory_writes_one)
{
    output_of("mkdir dumps");
    cr_assert_eq(run_child(run_out_twice), 0);
    assert_count(text_of("err"),
                 "^java.lang.OutOfMemoryError: Java heap space.*\n"
                 "Dumping heap to .*/dumps/java_pid[0-9]+.hprof \\.\\.\\.\n"
                 "Heap dump file created \\[[0-9]+ bytes in [0-9.]+ secs]$",
                 1);
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s", text_of("out"));
    output_of("mv dumps/* heap.hprof");
    assert_has(read_dump("heap.hprof"), pattern);
}

static void collect_five_times(void)
{
    open_heap("-XX:+HeapDumpAfterFullGC -XX:FullGCHeapDumpLimit=2 -XX:HeapDumpPath=full.hprof");
    for (int i = 0; i < 5; i++)
        collect_full();
}

Test(dump, dumps_after_full_collections_are_numbered_and_limited)
{
    write_text("full.hprof", "intact");
    cr_assert_eq(run_child(collect_five_times), 0);
    cr_assert_str_eq(output_of("head -qc 6 full.hprof*"), "intactJAVA PJAVA P");
}
