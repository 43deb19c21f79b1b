/* The cost of marking and copying on the object graphs of a dynamic language. */
#include <math.h>
#include <stdlib.h>

#include "fixture.h"

/* Layout k has k words after these three, and in an odd layout the first of them is a reference. */
typedef struct {
    void *class_object, *left, *right;
    void *extra[];
} instance;

enum { LAYOUT_COUNT = 4, CLASS_OBJECT_COUNT = 64, COLLECTION_COUNT = 5 };

typedef struct {
    bool is_mixed;     /* it has every layout and class object, not one of each */
    bool is_scattered; /* the tree's order is not that of allocation */
} graph_shape;

/* The plain mark-sweep collector has malloc, this header, and a list of all objects. */
typedef struct plain_header {
    struct plain_header *next;
    bool is_marked;
    uint8_t layout;
} plain_header;

typedef struct {
    fixture *fixture; /* NULL for the plain collector */
    const tn_class *classes[LAYOUT_COUNT];
    plain_header *plain_objects;
} graph_allocator;

static size_t get_instance_size(size_t layout)
{
    return sizeof(instance) + layout * sizeof(void *);
}

static instance *get_instance(const graph_allocator *allocator, void *reference)
{
    return allocator->fixture ? tn_deref(reference) : reference;
}

/* Never collects, so the builder needs neither roots nor barriers. */
static void *allocate_instance(graph_allocator *allocator, size_t layout)
{
    if (allocator->fixture)
        return must(allocator->fixture,
                    tn_try_new(allocator->fixture->thread, allocator->classes[layout], 0));
    plain_header *header = checked(calloc(1, sizeof *header + get_instance_size(layout)));
    *header = (plain_header){allocator->plain_objects, .layout = (uint8_t)layout};
    allocator->plain_objects = header;
    return header + 1;
}

/* Links `nodes` as a balanced tree in preorder. */
static void *link_tree(const graph_allocator *allocator, void **nodes, size_t count)
{
    if (count == 0)
        return nullptr;
    instance *root = get_instance(allocator, nodes[0]);
    root->left = link_tree(allocator, nodes + 1, count / 2);
    root->right = link_tree(allocator, nodes + 1 + count / 2, (count - 1) / 2);
    return nodes[0];
}

static void *build_graph(graph_allocator *allocator, graph_shape shape, size_t count)
{
    void *class_objects[CLASS_OBJECT_COUNT];
    for (size_t i = 0; i < CLASS_OBJECT_COUNT; i++)
        class_objects[i] = allocate_instance(allocator, 0);
    void **nodes = checked(calloc(count, sizeof *nodes));
    srand48(1);
    for (size_t i = 0; i < count; i++) {
        size_t class_index = shape.is_mixed ? (size_t)lrand48() % CLASS_OBJECT_COUNT : 0;
        void *reference = allocate_instance(allocator, class_index % LAYOUT_COUNT);
        get_instance(allocator, reference)->class_object = class_objects[class_index];
        size_t index = shape.is_scattered ? (size_t)lrand48() % (i + 1) : i;
        nodes[i] = nodes[index];
        nodes[index] = reference;
    }
    void *root = link_tree(allocator, nodes, count);
    free((void *)nodes);
    return root;
}

static void **mark_plain(void **top, void *reference)
{
    if (reference && !((plain_header *)reference)[-1].is_marked) {
        ((plain_header *)reference)[-1].is_marked = true;
        *top++ = reference;
    }
    return top;
}

static void collect_plain(graph_allocator *allocator, void *root, void **stack)
{
    for (void **top = mark_plain(stack, root); top > stack;) {
        const instance *object = *--top;
        if (((const plain_header *)object)[-1].layout % 2)
            top = mark_plain(top, object->extra[0]);
        top = mark_plain(mark_plain(top, object->right), object->left);
        top = mark_plain(top, object->class_object);
    }
    for (plain_header **link = &allocator->plain_objects; *link;) {
        plain_header *header = *link;
        if (header->is_marked) {
            header->is_marked = false;
            link = &header->next;
        } else {
            *link = header->next;
            free(header);
        }
    }
}

/* These two return the minimum time of a collection, in nanoseconds per object. */
static double time_plain_collection(graph_shape shape, size_t count)
{
    graph_allocator allocator = {};
    void *root = build_graph(&allocator, shape, count);
    void **stack = checked(calloc(count + CLASS_OBJECT_COUNT, sizeof *stack));
    double min_ns = INFINITY;
    for (size_t i = 0; i < COLLECTION_COUNT; i++) {
        uint64_t start_ns = now_ns();
        collect_plain(&allocator, root, stack);
        min_ns = fmin(min_ns, (double)(now_ns() - start_ns));
    }
    collect_plain(&allocator, nullptr, stack);
    free((void *)stack);
    return min_ns / (double)count;
}

static double time_collection(fixture *r, graph_shape shape, size_t count, tn_collection kind)
{
    static const tn_field fields[] = {
        TN_FIELD(instance, class_object, TN_REF), TN_FIELD(instance, left, TN_REF),
        TN_FIELD(instance, right, TN_REF), TN_FIELD(instance, extra, TN_REF)};
    fixture_open(r, count,
                 "-Xms512m -Xmx512m -Xmn384m -XX:SurvivorRatio=1 -XX:ParallelGCThreads=1");
    graph_allocator allocator = {.fixture = r};
    for (size_t i = 0; i < LAYOUT_COUNT; i++) {
        tn_layout layout = {"instance", get_instance_size(i), fields, .field_count = 3 + i % 2};
        allocator.classes[i] = must(r, tn_class_define(r->thread, &layout));
    }
    double min_ns = INFINITY;
    for (size_t i = 0; i < COLLECTION_COUNT; i++) {
        /* Copying puts a graph in order, so each young collection gets a new one. */
        if (i == 0 || kind == TN_COLLECT_YOUNG) {
            r->subject = nullptr;
            tn_collect(r->thread, TN_COLLECT_YOUNG);
            r->subject = build_graph(&allocator, shape, count);
        }
        min_ns = fmin(min_ns, pause_of(r, kind));
    }
    return min_ns / (double)count;
}

#define GRAPH_PROBES(name, ...)                                                         \
    static double time_plain_##name(fixture *, size_t count)                            \
    {                                                                                   \
        return time_plain_collection((graph_shape){__VA_ARGS__}, count);                \
    }                                                                                   \
    static double time_full_##name(fixture *r, size_t count)                            \
    {                                                                                   \
        return time_collection(r, (graph_shape){__VA_ARGS__}, count, TN_COLLECT_FULL);  \
    }                                                                                   \
    static double time_young_##name(fixture *r, size_t count)                           \
    {                                                                                   \
        return time_collection(r, (graph_shape){__VA_ARGS__}, count, TN_COLLECT_YOUNG); \
    }

GRAPH_PROBES(uniform, .is_mixed = false)
GRAPH_PROBES(mixed, .is_mixed = true)
GRAPH_PROBES(scattered, .is_mixed = true, .is_scattered = true)

// clang-format off
#define COUNTS {1 << 15, 1 << 20}
#define GRAPH_ROWS(name, title) \
    {"Full collection, " title, COUNTS, .measure = time_full_##name, "at most the next"}, \
    {"Plain mark-sweep, " title, COUNTS, .measure = time_plain_##name, "-"}, \
    {"Young collection, " title, COUNTS, .measure = time_young_##name, "-"}
const probe tracing_probes[] = {
    GRAPH_ROWS(uniform, "tree of N that share a class object"),
    GRAPH_ROWS(mixed, "tree of N with 4 layouts and 64 class objects"),
    GRAPH_ROWS(scattered, "scattered tree of N with 4 layouts and 64 class objects"),
    {0},
};
// clang-format on
