/* An exported function for every inline one, and the constants that a JIT needs. */
#define TN_EXPORT_INLINES
#include <tenure.h>

#define MEMBER(prefix, type, name) {prefix "." #name, offsetof(type, name)}
#define THREAD(name) MEMBER("thread", tn_thread_abi, name)
#define LINK(name) MEMBER("link", tn_root_link, name)
#define CLASS(name) MEMBER("class", tn_class_abi, name)
#define CONSTANT(name) {#name, name}

const tn_abi_constant *tn_abi_constants(void)
{
    static const tn_abi_constant constants[] = {
        CONSTANT(TN_ABI_VERSION),
        CONSTANT(TN_HEADER_SIZE),
        CONSTANT(TN_ALIGNMENT),
        CONSTANT(TN_PREFETCH_LEAD),
        CONSTANT(TN_BLOCK_SHIFT),
        CONSTANT(TN_MAP_OLD),
        CONSTANT(TN_MAP_YOUNG),
        CONSTANT(TN_CLASS_SHIFT),
        CONSTANT(TN_HEADER_TOUCHED),
        CONSTANT(TN_VALUE_SLOT),
        CONSTANT(TN_REF32_SHIFT),
        CONSTANT(TN_REF32_SPAN_BITS),
        CONSTANT(TN_REF32_SLOT),
        THREAD(cursor),
        THREAD(limit),
        THREAD(cursor_limit),
        THREAD(biased_map),
        THREAD(heap_base),
        THREAD(block_count),
        THREAD(watched_blocks),
        THREAD(map),
        THREAD(links),
        THREAD(roots),
        THREAD(root_count),
        THREAD(root_capacity),
        THREAD(free_cells),
        THREAD(cells),
        THREAD(encoding),
        THREAD(classes),
        THREAD(poll),
        THREAD(mode),
        LINK(outer),
        LINK(slot),
        CLASS(instance_size),
        CLASS(length_limit),
        CLASS(header),
        CLASS(array_base),
        CLASS(element_size),
        CLASS(length_offset),
        {nullptr, 0},
    };
    return constants;
}
