/* What every workload includes. Each has a twin in bench/java that must do the same arithmetic. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <math.h>
#include <string.h>

#include "../adapter/adapter.h"

/* One program holds several compilations of a workload, so its name carries the variant's. */
#ifndef VARIANT_NAME
#define VARIANT_NAME direct
#endif
#define VARIANT(name) JOIN_NAMES(VARIANT_NAME, name)
#define JOIN_NAMES(variant, name) PASTE_NAMES(variant, name)
#define PASTE_NAMES(variant, name) variant##_##name

// clang-format off
#define EACH_CORE_WORKLOAD(X) \
    X(short_lived) X(gcbench) X(binary_trees) X(splay) X(cache) X(fifo) X(graph) X(buffers) X(parser)
#define EACH_INTERPRETER_WORKLOAD(X) \
    X(frames) X(instances) X(closures) X(tables) X(fibers) X(native_buffers)
#define EACH_OTHER_WORKLOAD(X) \
    X(independent) X(pipeline) X(shared_cache) \
    X(phases) X(rewrite) X(deep_stacks) \
    X(key_value) X(message_window) X(frame_loop)
// clang-format on

/* The interpreter workloads have their own value encodings and never call release(). The
 * hand-written collector has one thread, and is the baseline for those workloads alone. */
#if defined(BENCH_TAGGED) || defined(BENCH_MALLOC)
#define EACH_WORKLOAD(X) EACH_CORE_WORKLOAD(X) EACH_OTHER_WORKLOAD(X)
#elifdef BENCH_HANDWRITTEN
#define EACH_WORKLOAD(X) EACH_INTERPRETER_WORKLOAD(X)
#else
#define EACH_WORKLOAD(X) EACH_CORE_WORKLOAD(X) EACH_INTERPRETER_WORKLOAD(X) EACH_OTHER_WORKLOAD(X)
#endif

#define DECLARE_WORKLOAD(name) extern const workload VARIANT(name);
EACH_WORKLOAD(DECLARE_WORKLOAD)

ALWAYS_INLINE size_t scale_count(const job *j, size_t count)
{
    return (size_t)ceil(j->scale * (double)count);
}

/* A tree doubles with each level, so its scale is rounded down to a power of two. */
ALWAYS_INLINE int scale_depth(const job *j, int depth)
{
    return depth + ilogb(j->scale);
}

ALWAYS_INLINE size_t count_tree_nodes(int depth)
{
    return (size_t)ldexp(2, depth) - 1;
}

/* Knuth's MMIX generator, of which only the high bits are used. `bound` is under 2^32. */
ALWAYS_INLINE size_t next_random_below(uint64_t *state, size_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 32) * bound >> 32;
}

ALWAYS_INLINE uint64_t mix_checksum(uint64_t checksum, uint64_t value)
{
    return checksum * 31 + value;
}

/* A byte array of `length` times `fill`. */
ALWAYS_INLINE ref allocate_filled(mutator *m, const object_shape *bytes, size_t length, size_t fill)
{
    ref array = allocate_array(m, bytes, length);
    memset(AS(byte_array, array)->at, (uint8_t)fill, length);
    return array;
}

/* Reads a byte array's length and its last element. */
ALWAYS_INLINE uint64_t sample_bytes(ref array)
{
    const byte_array *bytes = get_fields(array);
    return bytes->length + bytes->at[bytes->length - 1];
}

#endif
