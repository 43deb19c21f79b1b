/* A class and everything that it points at lie in one block. The same code measures the block and
 * fills it, so that the two cannot disagree. */
#include "object/layout.h"

#include <string.h>

#include "os/bitmap.h"

size_t get_kind_size(tn_kind kind)
{
    static const uint8_t sizes[] = {[TN_REF] = 8, [TN_VALUE] = 8, [TN_I8] = 1,
                                    [TN_I16] = 2, [TN_I32] = 4,   [TN_I64] = 8,
                                    [TN_F32] = 4, [TN_F64] = 8,   [TN_REF32] = 4};
    return (size_t)kind < COUNT_OF(sizes) ? sizes[kind] : 0;
}

typedef struct {
    char *block; /* NULL while measuring */
    size_t used;
} builder;

/* `source` may be NULL, for zeroes. */
static void *append(builder *out, const void *source, size_t size)
{
    void *address = out->block ? out->block + out->used : nullptr;
    out->used += round_up(size, WORD);
    return address && source ? memcpy(address, source, size) : address;
}

static const char *append_text(builder *out, const char *text)
{
    return append(out, text, strlen(text) + 1);
}

static const tn_field *append_fields(builder *out, const tn_field *fields, size_t count)
{
    tn_field *copies = append(out, fields, count * sizeof *fields);
    for (size_t i = 0; i < count; i++) {
        const char *name = append_text(out, fields[i].name ? fields[i].name : "");
        if (copies)
            copies[i].name = name;
    }
    return copies;
}

/* The field's index in the descriptor's bitmap for its kind. */
static size_t get_slot_index(const tn_field *field)
{
    return field->offset / (field->kind == TN_REF32 ? sizeof(tn_ref32) : WORD);
}

/* Lists the inherited slots, and then those of `fields` from `min_index` on. */
static slot_list append_slots(builder *out, slot_list inherited, const tn_field *fields,
                              size_t count, size_t min_index)
{
    slot_list list = {append(out, nullptr, 0), inherited.count};
    for (size_t i = 0; list.offsets && i < inherited.count; i++)
        list.offsets[i] = inherited.offsets[i];
    for (const tn_field *field = fields; count--; field++) {
        if (!is_slot_kind(field->kind) || get_slot_index(field) < min_index)
            continue;
        if (list.offsets)
            list.offsets[list.count] = (uint32_t)field->offset + to_slot_kind(field->kind);
        list.count++;
    }
    append(out, nullptr, list.count * sizeof *list.offsets);
    return list;
}

/* Duplicates use space too, since the measuring pass cannot detect them. */
static void append_once(builder *out, class_list *list, const tn_class *cls)
{
    if (append(out, nullptr, sizeof cls) && !class_list_has(*list, cls))
        list->at[list->count++] = cls;
}

static class_list append_implemented(builder *out, const tn_layout *layout)
{
    class_list list = {append(out, nullptr, 0), 0};
    for (size_t i = 0; i < layout->interface_count; i++)
        for (const tn_class *cls = layout->interfaces[i]; cls; cls = cls->layout.super) {
            append_once(out, &list, cls);
            for (size_t j = 0; j < cls->implemented.count; j++)
                append_once(out, &list, cls->implemented.at[j]);
        }
    return list;
}

static void append_parts(builder *out, tn_class *cls, const tn_layout *layout)
{
    slot_list none = {0};
    append(out, nullptr, sizeof *cls);
    cls->layout = *layout;
    cls->layout.name = append_text(out, layout->name);
    cls->layout.fields = append_fields(out, layout->fields, layout->field_count);
    cls->layout.static_fields =
        append_fields(out, layout->static_fields, layout->static_field_count);
    cls->layout.interfaces =
        append(out, layout->interfaces, layout->interface_count * sizeof(tn_class *));
    cls->far_slots = append_slots(out, layout->super ? layout->super->far_slots : none,
                                  layout->fields, layout->field_count, BITMAP_WORDS);
    cls->static_slots =
        append_slots(out, none, layout->static_fields, layout->static_field_count, 0);
    cls->implemented = append_implemented(out, layout);
    cls->statics = append(out, nullptr, layout->static_size);
}

size_t layout_bytes(const tn_layout *layout)
{
    builder measure = {0};
    tn_class scratch;
    append_parts(&measure, &scratch, layout);
    return measure.used;
}

static void inherit_from(tn_class *cls, const tn_class *super)
{
    tn_layout *layout = &cls->layout;
    layout->trace = layout->trace ? layout->trace : super->layout.trace;
    layout->moved = layout->moved ? layout->moved : super->layout.moved;
    layout->destroy = layout->destroy ? layout->destroy : super->layout.destroy;
    layout->alignment = MAX(layout->alignment, super->layout.alignment);
    cls->gc_descriptor.refs = super->gc_descriptor.refs;
    cls->gc_descriptor.values = super->gc_descriptor.values;
    cls->gc_descriptor.refs32 = super->gc_descriptor.refs32;
}

static void set_slot_bitmaps(gc_descriptor *descriptor, const tn_layout *layout)
{
    for (size_t i = 0; i < layout->field_count; i++) {
        const tn_field *field = &layout->fields[i];
        if (!is_slot_kind(field->kind) || get_slot_index(field) >= BITMAP_WORDS)
            continue;
        if (field->kind == TN_REF32)
            descriptor->refs32 |= get_ref32_bit(field->offset);
        else
            *(field->kind == TN_REF ? &descriptor->refs : &descriptor->values) |=
                get_slot_bit(field->offset);
    }
}

static void derive_descriptor(tn_class *cls)
{
    const tn_layout *layout = &cls->layout;
    gc_descriptor *descriptor = &cls->gc_descriptor;
    set_slot_bitmaps(descriptor, layout);
    bool array = layout->element != TN_NONE;
    bool traced = layout->trace || cls->far_slots.count;
    bool sized = layout->has_raw_part;
    size_t unpadded = TN_HEADER_SIZE + (sized ? 0 : layout->size);
    descriptor->cls = cls;
    descriptor->size =
        (uint32_t)(array ? unpadded + WORD - 1 : MAX(round_up(unpadded, WORD), MIN_OBJECT));
    descriptor->length_offset = (uint32_t)layout->length_offset;
    descriptor->element = (uint8_t)layout->element;
    descriptor->element_shift =
        array ? (uint8_t)find_lowest_bit(get_kind_size(layout->element)) : 0;
    descriptor->elements_offset = (uint32_t)layout->size;
    descriptor->size_field_offset = (uint32_t)(sized ? layout->size_offset : layout->length_offset);
    descriptor->size_field_shift = sized ? 0 : descriptor->element_shift;
    descriptor->max_padding = (uint8_t)subtract_saturating(layout->alignment, WORD);
    descriptor->has_slots = descriptor->refs || descriptor->values || descriptor->refs32 ||
                            traced || is_slot_kind(layout->element);
    bool has_one_link =
        !descriptor->values && count_bits(descriptor->refs) + count_bits(descriptor->refs32) == 1;
    descriptor->flags =
        ((array ? CLASS_ARRAY : 0) | (traced ? CLASS_TRACED : 0) |
         (layout->moved ? CLASS_MOVED : 0) | (layout->loader ? CLASS_UNLOADABLE : 0) |
         (descriptor->values ? CLASS_VALUES : 0) | (descriptor->refs32 ? CLASS_REFS32 : 0) |
         (has_one_link ? CLASS_ONE_LINK : 0) | (sized ? CLASS_SIZED : 0) |
         (descriptor->max_padding ? CLASS_ALIGNED : 0));
}

tn_class *layout_build(void *memory, const tn_layout *layout)
{
    tn_class *cls = memory;
    append_parts(&(builder){.block = memory}, cls, layout);
    if (layout->super)
        inherit_from(cls, layout->super);
    derive_descriptor(cls);
    cls->abi = (tn_class_abi){.instance_size = {NEVER_FITS, NEVER_FITS},
                              .array_base = cls->gc_descriptor.size,
                              .element_size = get_kind_size(layout->element),
                              .length_offset = layout->length_offset};
    return cls;
}
