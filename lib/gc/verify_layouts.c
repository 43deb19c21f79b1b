/* -XX:+CheckLayouts. A collection updates every declared slot, so a word that still points to
 * reclaimed memory is an undeclared slot, or an integer that looks like one. */
#include <stdio.h>

#include "gc/verify.h"
#include "os/files.h"
#include "space/handles.h"

static bool is_reclaimed(heap_spaces *spaces, const char *address)
{
    const heap_map *map = &spaces->map;
    if (is_in_handles(map, address))
        return address < get_unit_start(&spaces->handles.pool, spaces->handles.pool.max_end) &&
               !is_handle_in_use(spaces, address);
    const char *used_end = is_in_regions(map, address)
                               ? get_unit_start(&spaces->region_pool, spaces->region_pool.max_end)
                               : spaces->large.end;
    /* A pointer just past an object's end is valid. */
    return is_in_heap(map, address) && address > map->base && address < used_end &&
           !spaces_find_object(spaces, address) && !spaces_find_object(spaces, address - 1);
}

static void warn_once(collector *gc, const tn_class *cls, size_t offset, uint64_t word)
{
    table_entry *warned = table_insert(&gc->layout_warnings, (void *)(cls->abi.header + offset));
    if (warned && warned->value++)
        return;
    message_buffer name = format_message("%.60s", cls->layout.name);
    replace_controls(name.text);
    stream_print_line(
        stderr,
        "tenure: warning: after collection %zu, offset %zu of a '%s' holds %p, where an object "
        "was. Declare it as a slot, repair it in a moved callback or, if it is a number, "
        "declare it as TN_I64.",
        (size_t)gc->number, offset, name.text, (void *)word);
}

static bool check_undeclared_words(void *context, object *obj)
{
    collector *gc = context;
    heap_spaces *spaces = gc->spaces;
    const tn_class *cls = get_descriptor(&spaces->classes, obj)->cls;
    for (size_t offset = 0; offset + WORD <= cls->layout.size; offset += WORD) {
        uint64_t word = slot_load(make_ref_slot((char *)obj + offset));
        if ((is_reclaimed(spaces, decode_reference(&spaces->map, word, false)) ||
             is_reclaimed(spaces, decode_reference(&spaces->map, word, true))) &&
            !find_field(&cls->layout, offset, WORD))
            warn_once(gc, cls, offset, word);
    }
    return true;
}

void verify_layouts(collector *gc)
{
    spaces_for_each_object(gc->spaces, check_undeclared_words, gc);
}
