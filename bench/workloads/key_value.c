/* A key-value server. A request allocates short-lived nodes, reads one entry of a large table, and
 * replaces another with a new tree of 31 objects. */
#include "../harness/request_loop.h"
#include "workload.h"

enum { RATE = 40000, TEMPORARY_COUNT = 50, VALUE_DEPTH = 4, ENTRY_BYTES = 1496 };

typedef struct {
    ref_field left, right;
    uint64_t key, version, length;
} value_node;

typedef struct {
    ref_field next;
    uint64_t number;
} token;

SHAPE(value_node, 2, NO_ELEMENTS);
SHAPE(token, 1, NO_ELEMENTS);
SHAPE(ref_array, 0, REF_ELEMENTS);

typedef struct {
    ref table; /* a root */
    size_t entry_count;
    uint64_t random;
} server;

static size_t get_entry_count(const job *j)
{
    return get_target_live_bytes(j) / ENTRY_BYTES + 1;
}

static ref build_value(mutator *m, int depth, uint64_t key)
{
    if (depth == 0)
        return CONSTRUCT(m, value_node, .key = key);
    ref left = build_value(m, depth - 1, key + 1);
    ROOT(m, left);
    ref right = build_value(m, depth - 1, key + 2);
    return CONSTRUCT_KEEPING(m, value_node, right, right, encode_ref(left), encode_ref(right),
                             .key = key);
}

static uint64_t sum_keys(ref value)
{
    ref left = LOAD(value_node, value, left);
    return AS(value_node, value)->key +
           (left ? sum_keys(left) + sum_keys(LOAD(value_node, value, right)) : 0);
}

static void put_value(mutator *m, const server *s, size_t index, uint64_t key)
{
    ref value = build_value(m, VALUE_DEPTH, key);
    STORE(m, ref_array, s->table, at[index], value);
}

static uint64_t handle_request(mutator *m, void *state, uint64_t index)
{
    server *s = state;
    ref tokens = nullptr;
    for (size_t i = 0; i < TEMPORARY_COUNT; i++)
        tokens = CONSTRUCT_KEEPING(m, token, tokens, tokens, encode_ref(tokens), index ^ i);
    uint64_t sum = 0;
    for (; tokens; tokens = LOAD(token, tokens, next))
        sum += AS(token, tokens)->number;
    sum += sum_keys(LOAD(ref_array, s->table, at[next_random_below(&s->random, s->entry_count)]));
    put_value(m, s, next_random_below(&s->random, s->entry_count), index);
    return sum;
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &value_node_shape);
    define_shape(m, &token_shape);
    define_shape(m, &ref_array_shape);
    server s = {.entry_count = get_entry_count(j), .random = 1};
    s.table = NEW_ARRAY(m, ref_array, s.entry_count);
    ROOT(m, s.table);
    for (size_t i = 0; i < s.entry_count; i++)
        put_value(m, &s, i, i);
    return run_request_loop(m, j, &(request_source){handle_request, RATE, s.entry_count}, &s);
}

static size_t get_live_bytes(const job *j)
{
    return get_footprint(&ref_array_shape, get_entry_count(j)) +
           get_entry_count(j) * count_tree_nodes(VALUE_DEPTH) * get_footprint(&value_node_shape, 0);
}

const workload VARIANT(key_value) = {"key-value", "latency", "a server that replaces small trees",
                                     get_live_bytes, .run = FREES ? nullptr : run};
