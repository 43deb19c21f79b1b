/* After Octane's splay: each step adds a node with a large payload to a splay tree and removes
 * another, so nearly everything lives for a while and old nodes change all the time. */
#include "workload.h"

enum { NODES = 8000, STEPS = 120000, PAYLOAD_DEPTH = 5, NUMBERS_BYTES = 40, TEXT_BYTES = 32 };
enum { LEFT, RIGHT, KEYS = 1 << 30 };

typedef struct {
    ref_field child[2], payload;
    uint64_t key;
} splay_node;

/* A branch of a payload, or at its bottom a pair of byte arrays. */
typedef struct {
    ref_field first, second;
} pair;

SHAPE(splay_node, 3, NO_ELEMENTS);
SHAPE(pair, 2, NO_ELEMENTS);
SHAPE(byte_array, 0, BYTE_ELEMENTS);

static ref build_payload(mutator *m, int depth, uint64_t key)
{
    ref first = depth ? build_payload(m, depth - 1, key)
                      : allocate_filled(m, &byte_array_shape, NUMBERS_BYTES, key);
    ROOT(m, first);
    ref second = depth ? build_payload(m, depth - 1, key)
                       : allocate_filled(m, &byte_array_shape, TEXT_BYTES, key >> 8);
    return CONSTRUCT_KEEPING(m, pair, second, second, encode_ref(first), encode_ref(second));
}

static void release_payload(ref payload, int depth)
{
    if (depth >= 0) {
        release_payload(LOAD(pair, payload, first), depth - 1);
        release_payload(LOAD(pair, payload, second), depth - 1);
    }
    release(payload);
}

static uint64_t sample_payload(ref payload, uint64_t path)
{
    for (int depth = 0; depth <= PAYLOAD_DEPTH; depth++, path /= 2)
        payload = path % 2 ? LOAD(pair, payload, first) : LOAD(pair, payload, second);
    return sample_bytes(payload);
}

ALWAYS_INLINE ref get_child(ref parent, int side)
{
    return LOAD(splay_node, parent, child[side]);
}

ALWAYS_INLINE uint64_t get_key(ref at)
{
    return AS(splay_node, at)->key;
}

/* Lifts the child of `root` on `side` above it, and returns that child. */
ALWAYS_INLINE ref rotate(mutator *m, ref root, int side)
{
    ref lifted = get_child(root, side);
    STORE(m, splay_node, root, child[side], get_child(lifted, !side));
    STORE(m, splay_node, lifted, child[!side], root);
    return lifted;
}

/* Returns the new root: the node with `key`, or else a neighbour of it. */
static ref splay(mutator *m, ref root, uint64_t key)
{
    int side = key > get_key(root);
    ref below = get_child(root, side);
    if (key == get_key(root) || !below)
        return root;
    int next_side = key > get_key(below);
    if (key != get_key(below) && get_child(below, next_side)) {
        ref found = splay(m, get_child(below, next_side), key);
        STORE(m, splay_node, below, child[next_side], found);
        if (next_side == side)
            root = rotate(m, root, side);
        else
            STORE(m, splay_node, root, child[side], rotate(m, below, next_side));
    }
    return rotate(m, root, side);
}

/* Makes a new node the root of `*tree`. */
static void insert(mutator *m, ref *tree, uint64_t *random)
{
    uint64_t key = 0;
    do {
        key = next_random_below(random, KEYS);
        *tree = *tree ? splay(m, *tree, key) : NULL;
    } while (*tree && get_key(*tree) == key);

    ref payload = build_payload(m, PAYLOAD_DEPTH, key);
    ref added = NEW_KEEPING(m, splay_node, payload, payload);
    splay_node *fields = get_fields(added);
    fields->payload = encode_ref(payload);
    fields->key = key;
    if (*tree) {
        int side = key > get_key(*tree);
        fields->child[side] = encode_ref(get_child(*tree, side));
        fields->child[!side] = encode_ref(*tree);
        STORE(m, splay_node, *tree, child[side], NULL);
    }
    *tree = added;
}

/* Unlinks and returns the neighbour of the root, which has one. */
static ref remove_neighbour(mutator *m, ref root)
{
    int side = get_child(root, LEFT) ? LEFT : RIGHT;
    ref neighbour = splay(m, get_child(root, side), get_key(root));
    STORE(m, splay_node, root, child[side], get_child(neighbour, side));
    return neighbour;
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &splay_node_shape);
    define_shape(m, &pair_shape);
    define_shape(m, &byte_array_shape);
    uint64_t random = 1;
    uint64_t checksum = 0;
    ref tree = NULL;
    ROOT(m, tree);
    for (size_t i = scale_count(j, NODES); i > 0; i--)
        insert(m, &tree, &random);
    for (size_t step = scale_count(j, STEPS); step > 0; step--) {
        insert(m, &tree, &random);
        ref removed = remove_neighbour(m, tree);
        ref payload = LOAD(splay_node, removed, payload);
        checksum = mix_checksum(checksum, get_key(removed) + sample_payload(payload, step));
        if (FREES)
            release_payload(payload, PAYLOAD_DEPTH);
        release(removed);
    }
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    size_t leaf = get_footprint(&byte_array_shape, NUMBERS_BYTES) +
                  get_footprint(&byte_array_shape, TEXT_BYTES);
    size_t payload =
        count_tree_nodes(PAYLOAD_DEPTH) * get_footprint(&pair_shape, 0) + (leaf << PAYLOAD_DEPTH);
    return (scale_count(j, NODES) + 1) * (get_footprint(&splay_node_shape, 0) + payload);
}

const workload VARIANT(splay) = {"splay", "core", "a splay tree with large payloads",
                                 get_live_bytes, .run = run};
