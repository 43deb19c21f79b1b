/* Describes an error's location and probable cause, with the runtime's own names. */
#include <stdarg.h>
#include <stdio.h>

#include "gc/verify.h"
#include "os/poison.h"
#include "space/handles.h"

message_buffer format_message(const char *format, ...)
{
    message_buffer result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

/* ---- Slots ---- */

const tn_field *find_field(const tn_layout *layout, size_t offset, size_t size)
{
    for (; layout; layout = layout->super ? &layout->super->layout : nullptr)
        for (size_t i = 0; i < layout->field_count; i++)
            if (layout->fields[i].offset - offset < size)
                return &layout->fields[i];
    return nullptr;
}

static message_buffer name_member(const tn_layout *layout, size_t offset)
{
    const tn_field *field = find_field(layout, offset, sizeof(tn_ref32));
    return field && field->name ? format_message("field '%.30s'", field->name)
                                : format_message("offset %zu", offset);
}

message_buffer name_slot(const heap_spaces *spaces, const object *owner, slot_id slot)
{
    const gc_descriptor *descriptor = get_descriptor(&spaces->classes, owner);
    const tn_layout *layout = &descriptor->cls->layout;
    size_t offset = (uintptr_t)get_slot_address(slot) - (uintptr_t)owner;
    message_buffer member = name_member(layout, offset);
    if (offset >= get_object_size(owner, descriptor) - TN_HEADER_SIZE)
        member = format_message("a traced slot");
    else if (descriptor->flags & CLASS_ARRAY && offset >= layout->size)
        member =
            format_message("element %zu", (offset - layout->size) >> descriptor->element_shift);
    return format_message("%s of the '%.40s' at %p", member.text, layout->name, (void *)owner);
}

message_buffer name_static(const class_roots *roots, slot_id slot)
{
    if (!roots->cls)
        return format_message("a loader's object");
    const tn_layout *layout = &roots->cls->layout;
    if (slot == make_ref_slot(&roots->node.target))
        return format_message("the mirror of '%.40s'", layout->name);
    tn_layout statics = {.fields = layout->static_fields,
                         .field_count = layout->static_field_count};
    size_t offset = (uintptr_t)get_slot_address(slot) - (uintptr_t)roots->cls->statics;
    return format_message("static %s of '%.40s'", name_member(&statics, offset).text, layout->name);
}

typedef struct {
    tn_visitor visitor;
    slot_id target;
    size_t index; /* before it was found */
    bool found;
} slot_finder;

static void match_slot(tn_visitor *visitor, slot_id slot)
{
    slot_finder *finder = CONTAINER_OF(visitor, slot_finder, visitor);
    finder->found |= slot == finder->target;
    finder->index += !finder->found;
}

message_buffer name_root(const thread_world *world, slot_id slot)
{
    slot_finder finder = {{.visit = match_slot}, .target = slot};
    for (const tn_thread *thread = world->threads; thread; thread = thread->next) {
        finder.index = 0;
        thread_visit_roots(thread, &finder.visitor);
        if (finder.found)
            return format_message("local root %zu of thread %d", finder.index,
                                  (int)thread->kernel_id);
    }
    world_visit_roots(world, &finder.visitor);
    return format_message("the %s at %p", finder.found ? "global root" : "root",
                          (void *)get_slot_address(slot));
}

/* ---- References ---- */

/* The header of the tombstone whose bytes hold `address`, or 0. */
static header find_tombstone(const heap_spaces *spaces, const void *address)
{
    const uint64_t *word = (const uint64_t *)round_down((uintptr_t)address, WORD);
    if (!is_in_heap(&spaces->map, word) || !is_committed(&spaces->commit, word) ||
        read_poisoned_word(word) != TOMBSTONE_WORD)
        return 0;
    while (is_committed(&spaces->commit, word - 1) && read_poisoned_word(word) == TOMBSTONE_WORD)
        word--;
    return read_poisoned_word(word);
}

/* NULL unless `word` could be an object's header. */
static const tn_class *find_header_class(const class_table *classes, header word)
{
    return get_class_number(word) < classes->end ? get_header_descriptor(classes, word)->cls
                                                 : nullptr;
}

static message_buffer explain_stale(const heap_spaces *spaces, const void *reference,
                                    const void *address, const char *action)
{
    header word = find_tombstone(spaces, address);
    const tn_class *cls = find_header_class(&spaces->classes, word);
    if (cls)
        return format_message(
            "holds %p, a stale reference to a '%.40s' that collection %u %s: was it "
            "outside a root then?",
            reference, cls->layout.name, get_hash(word), action);
    return format_message("holds %p, a stale reference to where no object is%s", reference,
                          spaces->quarantine ? "" : ": -XX:+StressGC identifies the object");
}

message_buffer format_length_hint(const heap_spaces *spaces, const object *obj)
{
    if (!is_array(spaces, obj))
        return (message_buffer){""};
    return format_message(" Was the length of the '%.40s' at %p overwritten with %zu?",
                          get_class_name(spaces, obj), (void *)obj,
                          get_array_length(obj, get_descriptor(&spaces->classes, obj)));
}

message_buffer explain_bad_reference(const heap_spaces *spaces, const void *reference)
{
    const heap_map *map = &spaces->map;
    if (is_in_handles(map, reference)) {
        if ((uintptr_t)reference % WORD != 0)
            return format_message("holds %p, which is inside a handle", reference);
        uintptr_t target =
            is_committed(&spaces->commit, reference) ? read_poisoned_word(reference) : 0;
        return explain_stale(spaces, reference, (void *)target, "freed");
    }
    const object *enclosing = find_verified_object(spaces, reference);
    if (!enclosing)
        return explain_stale(spaces, reference, reference,
                             is_in_regions(map, reference) ? "moved or freed" : "freed");
    if (enclosing == reference)
        return format_message("holds %p, the bytes of a '%.40s' and not its handle", reference,
                              get_class_name(spaces, enclosing));
    if (is_array(spaces, enclosing) && reference > (const void *)enclosing &&
        (uintptr_t)reference % WORD == 0 &&
        find_header_class(&spaces->classes, get_header(reference)))
        return format_message("holds %p, which seems to be an object inside an array.%s", reference,
                              format_length_hint(spaces, enclosing).text);
    return format_message(
        "holds %p, which is not the start of the '%.40s' there but its offset %td", reference,
        get_class_name(spaces, enclosing), (const char *)reference - (const char *)enclosing);
}
