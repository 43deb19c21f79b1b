/* Rejects every layout that could make a collector read or write the wrong word. */
#include <stdlib.h>

#include "object/layout.h"
#include "os/error.h"
#include "os/native.h"

constexpr size_t MAX_FIXED_SIZE = 1 << 30;
constexpr size_t MAX_MEMBERS = 1 << 20;
constexpr size_t MAX_DEPTH = 1 << 12;

typedef struct {
    const tn_layout *layout;
    const tn_config *config;
    tn_error *error;
} checker;

#define REJECT(check, format, ...)                                                         \
    fail((check)->error, TN_BAD_ARGUMENT, "class '%.60s': " format, (check)->layout->name, \
         __VA_ARGS__)

static const char *get_name(const tn_field *field)
{
    return field->name ? field->name : "(unnamed)";
}

static bool check_kind(const checker *check, tn_kind kind, const char *member)
{
    if (get_kind_size(kind) == 0)
        return REJECT(check, "'%.60s' has kind %d, which is no tn_kind", member, (int)kind);
    if (kind == TN_VALUE && !check->config->encoding.address_mask)
        return REJECT(check, "'%.60s' is TN_VALUE, but the heap has no encoding", member);
    if (kind == TN_REF32 && !check->config->compressed_references)
        return REJECT(check, "'%.60s' is TN_REF32, but tn_config.compressed_references is not set",
                      member);
    return true;
}

static bool check_field(const checker *check, const tn_field *field, size_t size)
{
    if (!check_kind(check, field->kind, get_name(field)))
        return false;
    if (field->offset > size || get_kind_size(field->kind) > size - field->offset)
        return REJECT(check, "field '%.60s' at offset %zu does not fit in a size of %zu",
                      get_name(field), field->offset, size);
    if (is_slot_kind(field->kind) && field->offset % get_kind_size(field->kind) != 0)
        return REJECT(check, "field '%.60s' at offset %zu is not aligned to %zu", get_name(field),
                      field->offset, get_kind_size(field->kind));
    return true;
}

static int compare_offsets(const void *left, const void *right)
{
    const tn_field *first = left;
    const tn_field *second = right;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static bool check_disjoint(const checker *check, tn_field *fields, size_t count)
{
    qsort(fields, count, sizeof *fields, compare_offsets);
    for (size_t i = 1; i < count; i++)
        if (fields[i - 1].offset + get_kind_size(fields[i - 1].kind) > fields[i].offset)
            return REJECT(check, "'%.60s' and '%.60s' overlap at offset %zu",
                          get_name(&fields[i - 1]), get_name(&fields[i]), fields[i].offset);
    return true;
}

static const tn_layout *get_super_layout(const tn_layout *layout)
{
    return layout->super ? &layout->super->layout : nullptr;
}

/* Checks the fields of a struct, together with its inherited ones and its length. */
static bool check_struct(const checker *check, const tn_layout *layout, const char *member)
{
    if (layout->size > MAX_FIXED_SIZE)
        return REJECT(check, "a size of %zu is over the limit of 1 GiB", layout->size);
    if (layout->field_count > MAX_MEMBERS)
        return REJECT(check, "%zu %s are over the limit of %zu", layout->field_count, member,
                      MAX_MEMBERS);
    if (layout->field_count && !layout->fields)
        return REJECT(check, "%s is NULL, but its count is %zu", member, layout->field_count);
    for (size_t i = 0; i < layout->field_count; i++)
        if (!check_field(check, &layout->fields[i], layout->size))
            return false;

    size_t count = 0;
    size_t depth = 0;
    for (const tn_layout *part = layout; part; part = get_super_layout(part), depth++)
        count += part->field_count;
    if (depth > MAX_DEPTH)
        return REJECT(check, "super is nested over the limit of %zu deep", MAX_DEPTH);
    tn_field *all = native_alloc((count + 2) * sizeof *all);
    if (!all)
        return fail(check->error, TN_OUT_OF_MEMORY, "C heap space: checking a layout");
    count = 0;
    for (const tn_layout *part = layout; part; part = get_super_layout(part))
        for (size_t i = 0; i < part->field_count; i++)
            all[count++] = part->fields[i];
    if (layout->element != TN_NONE)
        all[count++] = (tn_field){"length_offset", layout->length_offset, TN_I64};
    if (layout->has_raw_part)
        all[count++] = (tn_field){"size_offset", layout->size_offset, TN_I64};
    bool disjoint = check_disjoint(check, all, count);
    native_free(all);
    return disjoint;
}

static bool check_size_field(const checker *check, const char *member, size_t offset)
{
    size_t size = check->layout->size;
    return (offset % WORD == 0 && size >= WORD && offset <= size - WORD) ||
           REJECT(check, "%s %zu must be aligned to 8 and inside the size, %zu", member, offset,
                  size);
}

static bool check_alignment(const checker *check)
{
    size_t alignment = check->layout->alignment;
    return (alignment <= TN_MAX_ALIGNMENT && !(alignment & (alignment - 1))) ||
           REJECT(check, "alignment %zu is not a power of two up to %d", alignment,
                  TN_MAX_ALIGNMENT);
}

static bool check_raw_part(const checker *check)
{
    if (!is_slot_kind(check->layout->element))
        return REJECT(check, "has_raw_part requires elements that hold references, not kind %d",
                      (int)check->layout->element);
    return check_size_field(check, "size_offset", check->layout->size_offset);
}

static bool check_array(const checker *check)
{
    const tn_layout *layout = check->layout;
    if (!check_kind(check, layout->element, "element") ||
        !check_size_field(check, "length_offset", layout->length_offset))
        return false;
    if (layout->size % get_kind_size(layout->element) != 0)
        return REJECT(check, "a size of %zu leaves the elements unaligned", layout->size);
    return true;
}

static bool check_super(const checker *check, const tn_heap *heap)
{
    const tn_layout *layout = check->layout;
    const tn_layout *super = get_super_layout(layout);
    if (layout->super->heap != heap)
        return REJECT(check, "super '%.60s' belongs to another heap", super->name);
    if (layout->size < super->size)
        return REJECT(check, "its size, %zu, is less than the %zu of its super '%.60s'",
                      layout->size, super->size, super->name);
    if (super->element != TN_NONE &&
        (layout->element != super->element || layout->size != super->size ||
         layout->length_offset != super->length_offset))
        return REJECT(check,
                      "its super '%.60s' is an array, so size, element and length_offset "
                      "must be the same",
                      super->name);
    if (super->has_raw_part && (!layout->has_raw_part || layout->size_offset != super->size_offset))
        return REJECT(check,
                      "its super '%.60s' has a raw part, so has_raw_part and size_offset must be "
                      "the same",
                      super->name);
    return true;
}

static bool check_interfaces(const checker *check, const tn_heap *heap)
{
    const tn_layout *layout = check->layout;
    if (layout->interface_count > MAX_MEMBERS)
        return REJECT(check, "%zu interfaces are over the limit of %zu", layout->interface_count,
                      MAX_MEMBERS);
    for (size_t i = 0; i < layout->interface_count; i++)
        if (!layout->interfaces || !layout->interfaces[i] || layout->interfaces[i]->heap != heap)
            return REJECT(check, "interfaces[%zu] is not a class of this heap", i);
    return true;
}

/* A tn_ref32 is decoded with the address of its slot, which must therefore lie in the heap. */
static bool check_static_kinds(const checker *check)
{
    const tn_layout *layout = check->layout;
    for (size_t i = 0; i < layout->static_field_count; i++)
        if (layout->static_fields[i].kind == TN_REF32)
            return REJECT(check, "static field '%.60s' is TN_REF32, but must be TN_REF or TN_VALUE",
                          get_name(&layout->static_fields[i]));
    return true;
}

bool layout_check(const tn_layout *layout, const tn_heap *heap, const tn_config *config,
                  tn_error *error)
{
    if (!layout || !layout->name)
        return fail(error, TN_BAD_ARGUMENT, "tn_class_define: the layout or its name is NULL");
    const checker check = {layout, config, error};
    const tn_layout statics = {.size = layout->static_size,
                               .fields = layout->static_fields,
                               .field_count = layout->static_field_count};
    if (layout->loader && layout->loader->heap != heap)
        return REJECT(&check, "its %s belongs to another heap", "loader");
    return (!layout->super || check_super(&check, heap)) && check_alignment(&check) &&
           (!layout->has_raw_part || check_raw_part(&check)) &&
           (layout->element == TN_NONE || check_array(&check)) && check_interfaces(&check, heap) &&
           check_struct(&check, layout, "fields") &&
           check_struct(&check, &statics, "static_fields") && check_static_kinds(&check);
}
