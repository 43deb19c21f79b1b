/* Objects that each own a buffer from malloc, which a destructor frees: big integers, say, or the
 * handles of a C library. Most die young. */
#include "../workload.h"

constexpr value_encoding VALUE_ENCODING = NAN_BOXING;
#include "runtime.h"

enum { STEPS = 800000, RETAINED_COUNT = 50000, RETAIN_EVERY = 8 };
enum { SIZE_STEP = 16, SIZE_COUNT = 15, BLOB_CLASS = FIRST_WORKLOAD_CLASS };

typedef struct {
    ref_field class;
    uint8_t *bytes;
    size_t size;
} blob;

static void destroy_blob(void *object, [[maybe_unused]] void *user)
{
    blob *destroyed = object;
    free_buffer(destroyed->bytes, destroyed->size, false);
}

SHAPE(blob, 1, NO_ELEMENTS, .destroy = destroy_blob);

ALWAYS_INLINE ref create_blob(const runtime *vm, size_t seed)
{
    size_t size = SIZE_STEP * (1 + seed % SIZE_COUNT);
    uint8_t *bytes = memset(allocate_buffer(vm->m, size, false), (uint8_t)seed, size);
    return CONSTRUCT(vm->m, blob, get_class(vm, BLOB_CLASS), bytes, size);
}

ALWAYS_INLINE uint64_t sample_blob(ref sampled)
{
    const blob *fields = get_fields(sampled);
    return fields->size + fields->bytes[fields->size - 1];
}

static uint64_t run(mutator *m, const job *j)
{
    OPEN_RUNTIME(vm, m);
    define_shape(m, &blob_shape);
    size_t retained_count = scale_count(j, RETAINED_COUNT);
    ref retained = create_instance(&vm, ARRAY_CLASS, retained_count);
    ROOT(m, retained);
    for (size_t i = 0; i < retained_count; i++) {
        ref created = create_blob(&vm, i);
        STORE_VALUE(m, instance, retained, at[i], box_ref(created));
    }
    uint64_t checksum = 0;
    for (size_t step = scale_count(j, STEPS); step > 0; step--) {
        ref created = create_blob(&vm, step);
        checksum = mix_checksum(checksum, sample_blob(created));
        if (step % RETAIN_EVERY != 0)
            continue;
        size_t index = next_random_below(&vm.random, retained_count);
        checksum =
            mix_checksum(checksum, sample_blob(unbox_ref(AS(instance, retained)->at[index])));
        STORE_VALUE(m, instance, retained, at[index], box_ref(created));
    }
    return checksum;
}

/* Buffers included. */
static size_t get_live_bytes(const job *j)
{
    size_t count = scale_count(j, RETAINED_COUNT);
    return get_footprint(&instance_shape, count) +
           count * (get_footprint(&blob_shape, 0) + SIZE_STEP * (1 + SIZE_COUNT) / 2);
}

const workload VARIANT(native_buffers) = {
    "native-buffers", "interpreter", "objects that own malloc'ed buffers",
    get_live_bytes,   run,           VALUE_ENCODING};
