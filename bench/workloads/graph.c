/* Full collections of a random graph, whose marking misses the cache at every edge. Between them a
 * random walk replaces labels, which leaves holes among the old objects. */
#include "workload.h"

enum { VERTICES = 600000, EDGES = 3, COLLECTIONS = 8, VERTICES_PER_STEP = 16 };

typedef struct {
    ref_field edge[EDGES], label;
} vertex;

typedef struct {
    uint64_t number;
} label;

SHAPE(vertex, EDGES + 1, NO_ELEMENTS);
SHAPE(label, 0, NO_ELEMENTS);
SHAPE(ref_array, 0, REF_ELEMENTS);

ALWAYS_INLINE void relabel(mutator *m, const ref *rooted, uint64_t number)
{
    ref added = CONSTRUCT(m, label, number);
    STORE(m, vertex, *rooted, label, added);
}

/* Leaves one vertex in the root `*at`. About 94% of the others can be reached from it. */
static void build(mutator *m, ref *at, size_t count, uint64_t *random)
{
    ref all = NEW_ARRAY(m, ref_array, count);
    ROOT(m, all);
    for (size_t i = 0; i < count; i++) {
        *at = NEW(m, vertex);
        STORE(m, ref_array, all, at[i], *at);
        relabel(m, at, i);
    }
    const ref_field *vertices = AS(ref_array, all)->at;
    for (size_t i = 0; i < count; i++)
        for (size_t e = 0; e < EDGES; e++)
            STORE(m, vertex, decode_ref(vertices[i]), edge[e],
                  decode_ref(vertices[next_random_below(random, count)]));
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &vertex_shape);
    define_shape(m, &label_shape);
    define_shape(m, &ref_array_shape);
    size_t count = scale_count(j, VERTICES);
    uint64_t random = 1;
    uint64_t checksum = 0;
    ref at = NULL;
    ROOT(m, at);
    build(m, &at, count, &random);
    for (int round = 0; round < COLLECTIONS; round++) {
        collect_full(m);
        for (size_t step = count / VERTICES_PER_STEP; step > 0; step--) {
            at = LOAD(vertex, at, edge[next_random_below(&random, EDGES)]);
            checksum = mix_checksum(checksum, AS(label, LOAD(vertex, at, label))->number);
            relabel(m, &at, step);
        }
    }
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    size_t count = scale_count(j, VERTICES);
    return get_footprint(&ref_array_shape, count) +
           count * (get_footprint(&vertex_shape, 0) + get_footprint(&label_shape, 0));
}

const workload VARIANT(graph) = {"graph", "core", "full collections of a random graph",
                                 get_live_bytes, .run = FREES ? NULL : run};
