/* The classes that the worlds use, and how a record maps onto an object of each. */
#include <stdlib.h>
#include <string.h>

#include "world.h"

enum { NODE_SLOTS = 3, FAR_SLOTS = 2, TABLE_SLOTS = 12, SPARE_SLOTS = 16 };

/* In every shape the last slot is tagged, if the heap has tagged values. With compressed
 * references, the elements of REFS are tn_ref32s, and so is the second half of slots[1] and of
 * far_slots[0]. */
typedef struct {
    record *model;
    uint64_t slots[NODE_SLOTS];
} node_object;

typedef struct {
    node_object node;
    uint64_t plain[70]; /* more words than a 64-bit map of slots can cover */
    uint64_t far_slots[FAR_SLOTS];
} wide_object;

typedef struct {
    record *model;
    size_t length, byte_size;
    uint64_t elements[];
} array_object;

typedef struct {
    record *model;
    uint64_t *slots;
} table_object;

typedef struct {
    record *model;
    uint64_t *location, closed;
} upvalue_object;

static const size_t table_bytes = TABLE_SLOTS * sizeof(uint64_t);

/* ---- Callbacks ---- */

static void visit_last_slot(tn_visitor *visitor, const record *model, uint64_t *word)
{
    if (model->home->run->plan.style)
        tn_visit_values(visitor, word, 1);
    else
        tn_visit(visitor, word);
}

static void trace_table(tn_visitor *visitor, void *bytes)
{
    table_object *table = bytes;
    REQUIRE(!table->model->destroyed, "table %zu was traced after its destructor",
            table->model->id);
    for (size_t i = 0; i < TABLE_SLOTS - 1; i++)
        tn_visit(visitor, &table->slots[i]);
    visit_last_slot(visitor, table->model, &table->slots[TABLE_SLOTS - 1]);
    tn_visit(visitor, &table->slots[0]); /* A slot may be reported twice. */
}

static void destroy_table(void *bytes, void *user)
{
    table_object *table = bytes;
    REQUIRE(!table->model->destroyed, "table %zu was destroyed twice", table->model->id);
    table->model->destroyed = table->model->dead = true;
    free(table->slots);
    tn_heap_external_bytes(((run *)user)->heap, -(ptrdiff_t)table_bytes);
}

static void trace_upvalue(tn_visitor *visitor, void *bytes)
{
    upvalue_object *upvalue = bytes;
    REQUIRE(upvalue->location == &upvalue->closed, "upvalue %zu was traced before it was repaired",
            upvalue->model->id);
    visit_last_slot(visitor, upvalue->model, upvalue->location);
}

static void repair_upvalue(void *bytes, uintptr_t old_place)
{
    upvalue_object *upvalue = bytes;
    REQUIRE((uintptr_t)upvalue->location == old_place + offsetof(upvalue_object, closed),
            "upvalue %zu was told the wrong old place", upvalue->model->id);
    upvalue->location = &upvalue->closed;
}

/* ---- Classes ---- */

static tn_kind tagged_kind(const run *r)
{
    return r->plan.style ? TN_VALUE : TN_REF;
}

static tn_field compress_field(tn_field field)
{
    return (tn_field){field.name, field.offset + sizeof(tn_ref32), TN_REF32};
}

static void describe_node(const run *r, tn_field fields[NODE_SLOTS])
{
    fields[0] = (tn_field)TN_FIELD(node_object, slots[0], TN_REF);
    fields[1] = (tn_field)TN_FIELD(node_object, slots[1], TN_REF);
    fields[2] = (tn_field)TN_FIELD(node_object, slots[2], tagged_kind(r));
}

static const tn_class *define(tn_thread *thread, tn_layout layout)
{
    const tn_class *cls = tn_class_define(thread, &layout);
    REQUIRE(cls, "%s", tn_last_error(thread)->message);
    return cls;
}

static size_t get_alignment(const run *r, shape kind)
{
    return (size_t)8 << (r->plan.alignment_shifts >> 2 * kind & 3);
}

static const tn_class *define_array(const run *r, tn_thread *thread, shape kind, const char *name,
                                    tn_kind element)
{
    return define(thread, (tn_layout){.name = name,
                                      .size = sizeof(array_object),
                                      .element = element,
                                      .length_offset = offsetof(array_object, length),
                                      .alignment = get_alignment(r, kind),
                                      .has_raw_part = kind == VALUES && r->plan.has_raw_parts,
                                      .size_offset = offsetof(array_object, byte_size)});
}

void define_shapes(run *r, tn_thread *thread)
{
    tn_field near[NODE_SLOTS];
    describe_node(r, near);
    tn_field far[] = {TN_FIELD(wide_object, far_slots[0], TN_REF),
                      TN_FIELD(wide_object, far_slots[1], tagged_kind(r))};
    if (r->plan.compressed_references) {
        near[1] = compress_field(near[1]);
        far[0] = compress_field(far[0]);
    }
    r->classes[NODE] = define(thread, (tn_layout){.name = "node",
                                                  .size = sizeof(node_object),
                                                  .fields = near,
                                                  .field_count = NODE_SLOTS,
                                                  .alignment = get_alignment(r, NODE)});
    r->classes[WIDE] = define(thread, (tn_layout){.name = "wide",
                                                  .size = sizeof(wide_object),
                                                  .fields = far,
                                                  .field_count = FAR_SLOTS,
                                                  .super = r->classes[NODE],
                                                  .alignment = get_alignment(r, WIDE)});
    r->classes[REFS] =
        define_array(r, thread, REFS, "refs", r->plan.compressed_references ? TN_REF32 : TN_REF);
    r->classes[VALUES] = define_array(r, thread, VALUES, "values", tagged_kind(r));
    r->classes[BYTES] = define_array(r, thread, BYTES, "bytes", TN_I8);
    r->classes[TABLE] = define(thread, (tn_layout){.name = "table",
                                                   .size = sizeof(table_object),
                                                   .trace = trace_table,
                                                   .destroy = destroy_table,
                                                   .alignment = get_alignment(r, TABLE)});
    r->classes[UPVALUE] = define(thread, (tn_layout){.name = "upvalue",
                                                     .size = sizeof(upvalue_object),
                                                     .trace = trace_upvalue,
                                                     .moved = repair_upvalue,
                                                     .alignment = get_alignment(r, UPVALUE)});
    r->string_class = define_array(r, thread, STRING, "string", TN_I64);
    for (size_t i = 0; i < STRINGS; i++)
        r->strings[i] = (record){.id = i, .shape = STRING, .cls = r->string_class};
}

const tn_class *define_loaded_class(world *w, tn_loader *loader, const tn_class *super)
{
    tn_field statics[NODE_SLOTS];
    describe_node(w->run, statics);
    return tn_class_define(w->thread, &(tn_layout){.name = "loaded",
                                                   .size = sizeof(node_object),
                                                   .super = super,
                                                   .loader = loader,
                                                   .static_size = sizeof(node_object),
                                                   .static_fields = statics,
                                                   .static_field_count = NODE_SLOTS});
}

/* ---- Objects ---- */

void append(record_list *list, record *item)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity * 2 + 64;
        list->at = reallocarray(list->at, list->capacity, sizeof(record *));
    }
    list->at[list->count++] = item;
}

static size_t slot_count_of(shape kind, size_t length)
{
    static const size_t fixed_counts[ROOTS + 1] = {
        [NODE] = NODE_SLOTS, [WIDE] = NODE_SLOTS + FAR_SLOTS, [TABLE] = TABLE_SLOTS,
        [UPVALUE] = 1,       [LOADER] = NODE_SLOTS,           [ROOTS] = ROOT_COUNT};
    return kind == REFS || kind == VALUES ? length : fixed_counts[kind];
}

record *new_record(world *w, shape kind, size_t length)
{
    size_t slot_count = slot_count_of(kind, length);
    size_t slot_capacity = slot_count + (kind == REFS ? SPARE_SLOTS : 0);
    record *model = calloc(1, sizeof *model + slot_capacity * sizeof(content));
    *model = (record){.home = w,
                      .id = w->records.count,
                      .shape = kind,
                      .length = length,
                      .slots = (content *)(model + 1),
                      .slot_count = slot_count,
                      .slot_capacity = slot_capacity,
                      .marked_at = {w->audits, w->audits, w->audits}};
    append(&w->records, model);
    return model;
}

object adopt(world *w, shape kind, void *reference, size_t length)
{
    if (!reference) {
        w->allocation_failed = true;
        return (object){0};
    }
    tn_object_info info;
    REQUIRE(tn_inspect(w->thread, reference, &info), "%s", tn_last_error(w->thread)->message);
    record *model = new_record(w, kind, length);
    model->cls = info.cls;
    model->size = info.size;
    bool may_move = !w->run->plan.scan_stacks || w->run->plan.allow_moving;
    model->place = info.large || !may_move ? tn_deref(reference) : NULL;
    model->reference = reference;
    if (is_one_of(model, OWN))
        *(record **)tn_deref(reference) = model;
    w->bytes += info.size;
    return (object){model, reference};
}

static size_t get_byte_count(const record *model)
{
    return model->shape == BYTES ? model->length : model->raw_size;
}

static uint8_t *get_bytes(object target)
{
    return (uint8_t *)&((array_object *)tn_deref(target.reference))
        ->elements[target.record->slot_count];
}

void fill_bytes(object target, size_t from)
{
    for (size_t i = from; i < get_byte_count(target.record); i++) {
        REQUIRE(get_bytes(target)[i] == 0, "new byte %zu of object %zu is not zero", i,
                target.record->id);
        get_bytes(target)[i] = (uint8_t)(target.record->fill + i);
    }
}

static void initialise(world *w, object fresh)
{
    record *model = fresh.record;
    void *bytes = tn_deref(fresh.reference);
    if (model->shape == BYTES || model->shape == VALUES) {
        model->fill = (uint8_t)below(w, UINT8_MAX);
        fill_bytes(fresh, 0);
    } else if (model->shape == TABLE) {
        ((table_object *)bytes)->slots = calloc(1, table_bytes);
        tn_external_bytes(w->thread, (ptrdiff_t)table_bytes);
        append(&w->mortals, model);
    } else if (model->shape == UPVALUE) {
        upvalue_object *upvalue = bytes;
        upvalue->location = &upvalue->closed;
    }
}

object allocate(world *w, shape kind, const tn_class *cls, size_t length)
{
    bool is_array = kind == REFS || kind == VALUES || kind == BYTES;
    bool fixed = chance(w, 64);
    cls = cls ? cls : w->run->classes[kind];
    length = is_array ? length : 0;

    bool is_sized = tn_class_layout(cls)->has_raw_part;
    size_t raw_size = is_sized ? below(w, chance(w, 32) ? 10000 : 100) : 0;

    void *reference;
    if (is_sized)
        reference = (fixed ? tn_new_sized_fixed : tn_new_sized)(
            w->thread, cls, sizeof(array_object) + length * sizeof(tn_value) + raw_size, length);
    else if (fixed)
        reference = tn_new_fixed(w->thread, cls, length);
    else if (chance(w, 32))
        reference = tn_try_new(w->thread, cls, length);
    else
        reference = is_array ? tn_new_array(w->thread, cls, length) : tn_new(w->thread, cls);

    object fresh = adopt(w, kind, reference, length);
    if (fresh.record) {
        fresh.record->raw_size = raw_size;
        initialise(w, fresh);
        if (fixed)
            fresh.record->place = tn_deref(reference);
    }
    return fresh;
}

object construct_node(world *w, object *kept)
{
    const tn_class *cls = w->run->classes[NODE];
    const value_style *style = w->run->plan.style;
    void *reference;
    if (style && kept->reference && chance(w, 2)) {
        tn_value words[2] = {0};
        size_t at = below(w, 2);
        words[at] = box(style, kept->reference, below(w, 6));
        reference = tn_new_keeping_values(w->thread, cls, &words[0], &words[1]);
        kept->reference = unbox(style, words[at]);
    } else {
        reference = tn_new_keeping(w->thread, cls, &kept->reference, &kept->reference);
    }
    object fresh = adopt(w, NODE, reference, 0);
    if (fresh.record)
        initialise(w, fresh);
    return fresh;
}

object intern_string(world *w, size_t number)
{
    uint64_t text = number;
    void *string = tn_intern_elements(w->thread, w->run->string_class, &text, 1);
    w->allocation_failed |= !string;
    return (object){string ? &w->run->strings[number] : NULL, string};
}

record *record_of(void *reference)
{
    return *(record **)tn_deref(reference);
}

static uint64_t *slot_address(object owner, size_t index)
{
    const record *model = owner.record;
    void *bytes = model->shape == LOADER ? tn_class_statics(model->cls) : tn_deref(owner.reference);
    if (is_one_of(model, ARRAYS))
        return &((array_object *)bytes)->elements[index];
    if (model->shape == TABLE)
        return &((table_object *)bytes)->slots[index];
    if (model->shape == UPVALUE)
        return ((upvalue_object *)bytes)->location;
    if (index >= NODE_SLOTS)
        return &((wide_object *)bytes)->far_slots[index - NODE_SLOTS];
    return &((node_object *)bytes)->slots[index];
}

slot slot_of(world *w, object owner, size_t index)
{
    const record *model = owner.record;
    if (model->shape == ROOTS)
        return w->root_slots[index];
    bool tagged = is_one_of(model, ARRAYS) ? model->shape == VALUES
                                           : index == model->slot_count - 1 ||
                                                 (model->shape == WIDE && index == NODE_SLOTS - 1);
    bool is_compressed = w->run->plan.compressed_references &&
                         (model->shape == REFS || (is_one_of(model, 1 << NODE | 1 << WIDE) &&
                                                   (index == 1 || index == NODE_SLOTS)));
    if (!is_compressed)
        return (slot){slot_address(owner, index), .tagged = tagged && w->run->plan.style};
    tn_ref32 *address = model->shape == REFS ? (tn_ref32 *)slot_address(owner, 0) + index
                                             : (tn_ref32 *)slot_address(owner, index) + 1;
    return (slot){address, .is_compressed = true};
}

/* ---- Checks ---- */

void check_identity(world *w, object found)
{
    const record *model = found.record;
    REQUIRE(!model->dead, "object %zu is reachable, yet the heap said that it died", model->id);
    REQUIRE(found.reference && tn_class_of(w->thread, found.reference) == model->cls,
            "%p should be object %zu, of shape %d", found.reference, model->id, (int)model->shape);
    const array_object *bytes = tn_deref(found.reference);
    size_t alignment = tn_class_layout(model->cls)->alignment;
    REQUIRE(!alignment || (uintptr_t)bytes % alignment == 0, "object %zu is not aligned to %zu",
            model->id, alignment);
    if (model->shape == STRING) {
        REQUIRE(bytes->length == 1 && bytes->elements[0] == model->id, "string %zu changed",
                model->id);
        REQUIRE(tn_intern(w->thread, found.reference) == found.reference,
                "string %zu is in the heap twice", model->id);
        return;
    }
    REQUIRE(!is_one_of(model, OWN) || bytes->model == model, "%p is not object %zu",
            found.reference, model->id);
    REQUIRE(!model->place || model->place == bytes, "object %zu moved", model->id);
    REQUIRE(TN_COMPILED_MODE == TN_DIRECT_REFERENCES || found.reference == model->reference,
            "the handle of object %zu changed", model->id);
}

void check_body(world *w, object found)
{
    const record *model = found.record;
    tn_object_info info;
    REQUIRE(tn_inspect(w->thread, found.reference, &info), "%s", tn_last_error(w->thread)->message);
    REQUIRE(info.size == model->size && info.length == model->length, "object %zu changed size",
            model->id);
    REQUIRE(info.hash == model->hash, "the hash of object %zu changed", model->id);
    REQUIRE(info.locked == (model->locks > 0), "the lock of object %zu changed", model->id);

    const void *bytes = tn_deref(found.reference);
    if (get_byte_count(model) > 0) {
        const uint8_t *elements = get_bytes(found);
        for (size_t i = 0; i < get_byte_count(model); i++)
            REQUIRE(elements[i] == (uint8_t)(model->fill + i), "byte %zu of object %zu changed", i,
                    model->id);
    } else if (model->shape == UPVALUE) {
        const upvalue_object *upvalue = bytes;
        REQUIRE(upvalue->location == &upvalue->closed, "upvalue %zu moved unawares", model->id);
    }
}

object read_slot(world *w, object owner, size_t index)
{
    content expected = owner.record->slots[index];
    slot place = slot_of(w, owner, index);
    uint64_t word = place.is_compressed
                        ? (uintptr_t)tn_decode32(owner.reference, *(tn_ref32 *)place.address)
                        : *(tn_any_word *)place.address;
    uint64_t address = 0;
    if (expected.object)
        address = place.tagged ? word & w->run->plan.style->encoding.address_mask : word;
    REQUIRE(word - address == expected.bits, "slot %zu of object %zu, of shape %d, holds %#zx",
            index, owner.record->id, (int)owner.record->shape, (size_t)word);

    object found = {expected.object, (void *)(uintptr_t)address};
    if (found.record)
        check_identity(w, found);
    return found;
}
