/* What inline code and JIT compilers may rely on. Any change here changes TN_ABI_VERSION, which is
 * also the soname's number. Runtimes written in C need none of it. */
#ifndef TENURE_ABI_H
#define TENURE_ABI_H

#include <tenure/base.h>

TN_BEGIN_DECLS

enum {
    TN_ABI_VERSION = 3,
    TN_HEADER_SIZE = 8,
    TN_ALIGNMENT = 8,
    TN_PREFETCH_LEAD = 4096, /* beyond what is zeroed, by what is allocated while memory answers */
    TN_BLOCK_SHIFT = 13,     /* the heap's map has a byte for each 8 KiB block */
    TN_MAP_OLD = 1,          /* stores into an object that starts here need the barrier */
    TN_MAP_YOUNG = 2,        /* a reference to here may need remembering */
    TN_CLASS_SHIFT = 42,     /* a header has its class's number from this bit up */
    TN_HEADER_TOUCHED = 32,  /* in a header: tn_touch() has nothing to do */
    TN_VALUE_SLOT = 1        /* added to a slot's address to say that it holds a tn_value */
};

/* With compressed_references, all references of a heap agree in the bits from TN_REF32_SPAN_BITS
 * up. A tn_ref32 holds the 32 bits below those. */
enum {
    TN_REF32_SHIFT = 3,
    TN_REF32_SPAN_BITS = 35,
    TN_REF32_SLOT = 2 /* added to a slot's address to say that it holds a tn_ref32 */
};

/* A local root that lies in the frame of the function that it serves. */
typedef struct tn_root_link {
    const struct tn_root_link *outer;
    uintptr_t slot;
} tn_root_link;

/* A tn_thread starts with this. */
typedef struct {
    char *cursor, *limit;   /* the zeroed part of the TLAB */
    uintptr_t cursor_limit; /* not 0: a tn_cursor has the TLAB up to here, and `cursor` is stale */
    uintptr_t biased_map;   /* map - (heap_base >> TN_BLOCK_SHIFT); zeroes if no block is watched */
    uintptr_t heap_base;
    size_t block_count;
    size_t watched_blocks; /* block_count, or 0 until the next collection if no store matters */
    const uint8_t *map;
    const tn_root_link *links; /* the innermost */
    uintptr_t *roots;          /* addresses of the slots that were pushed */
    size_t root_count, root_capacity;
    uint64_t free_cells; /* handle mode: bit i says that cells[i] is this thread's to use */
    void **cells;
    tn_encoding encoding;
    /* `*classes` is indexed by class number. Other threads grow it. */
    const tn_class **const *classes;
    uint8_t poll; /* not 0: call tn_poll_slow(). Other threads write it. */
    tn_reference_mode mode;
} tn_thread_abi;

/* A tn_class starts with this. The first two are indexed by the caller's tn_reference_mode, and
 * send to the slow path whatever it must see: the wrong mode or call, a large size, a
 * destructor. */
typedef struct {
    size_t instance_size[2]; /* header and padding included; or more than any TLAB holds */
    size_t length_limit[2];  /* only shorter arrays may be allocated inline */
    uint64_t header;
    size_t array_base; /* an array's size is (array_base + length * element_size) & ~7 */
    size_t element_size;
    size_t length_offset;
} tn_class_abi;

/* The slow paths. */
#ifdef TN_BUILDING_LIBRARY
#define TN_SLOW TN_API
#else
#define TN_SLOW TN_API __attribute__((cold))
#endif

TN_SLOW void *tn_new_slow(tn_thread *thread, const tn_class *cls, tn_reference_mode mode);
TN_SLOW void *tn_new_keeping_slow(tn_thread *thread, const tn_class *cls, tn_reference_mode mode,
                                  uint64_t kept[2]);
TN_SLOW void *tn_new_keeping_values_slow(tn_thread *thread, const tn_class *cls,
                                         tn_reference_mode mode, uint64_t kept[2]);
TN_SLOW void *tn_new_array_slow(tn_thread *thread, const tn_class *cls, size_t length,
                                tn_reference_mode mode);
TN_API void tn_remember(tn_thread *thread, void *owner_bytes, uintptr_t slot);
/* The same given the stored word, since reloading it would wait for the store's cache miss. */
TN_API void tn_remember_store(tn_thread *thread, void *owner_bytes, uintptr_t slot, uint64_t word);
TN_API void tn_remember_object(tn_thread *thread, void *owner_bytes);
TN_SLOW void tn_cursor_release_slow(tn_thread *thread);
TN_SLOW void tn_root_push_slow(tn_thread *thread, uintptr_t slot);
TN_SLOW bool tn_poll_slow(tn_thread *thread);

/* The same facts as named numbers, for compilers that cannot read this header: "thread.cursor" is
 * that member's offset, "TN_BLOCK_SHIFT" that constant. The list ends with a NULL name. */
typedef struct {
    const char *name;
    size_t value;
} tn_abi_constant;

TN_API const tn_abi_constant *tn_abi_constants(void);

TN_END_DECLS

#endif
