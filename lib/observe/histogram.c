/* Objects and bytes by class, in the form of jmap -histo. */
#include <stdlib.h>

#include "observe/observers.h"
#include "os/native.h"

typedef struct {
    const tn_class *cls;
    size_t objects, bytes;
} class_count;

typedef struct {
    const heap_spaces *spaces;
    class_count *counts; /* by class number */
    class_count total;
} histogram;

/* The report on corruption also calls this, so neither header nor length is trusted. */
static bool count_object(void *context, object *obj)
{
    histogram *totals = context;
    const heap_spaces *spaces = totals->spaces;
    class_number number = get_class_number(get_header(obj));
    const gc_descriptor *descriptor =
        number < spaces->classes.end ? get_descriptor(&spaces->classes, obj) : nullptr;
    size_t max_size = is_in_regions(&spaces->map, obj)
                          ? REGION - (uintptr_t)get_object_start(obj) % REGION
                          : find_large_object(spaces, obj)->size;
    if (!descriptor || !descriptor->cls || round_down(descriptor->size, WORD) > max_size ||
        (descriptor->flags & CLASS_ARRAY && get_size_field(obj, descriptor) > max_size) ||
        get_object_size(obj, descriptor) > max_size)
        return false;
    class_count *count = &totals->counts[number];
    count->cls = descriptor->cls;
    count->objects++;
    count->bytes += get_object_size(obj, descriptor);
    totals->total.objects++;
    totals->total.bytes += get_object_size(obj, descriptor);
    return true;
}

static int compare_bytes_descending(const void *left, const void *right)
{
    const class_count *first = left, *second = right;
    if (first->bytes != second->bytes)
        return first->bytes < second->bytes ? 1 : -1;
    return first->cls ? strcmp(first->cls->layout.name, second->cls->layout.name) : 0;
}

bool histogram_print(tn_heap *heap, FILE *out, size_t max_rows)
{
    size_t classes = heap->spaces.classes.end;
    histogram totals = {&heap->spaces, native_alloc_zeroed(classes * sizeof(class_count)), {0}};
    if (!totals.counts)
        return false;
    bool is_complete = spaces_for_each_object(&heap->spaces, count_object, &totals);
    qsort(totals.counts, classes, sizeof(class_count), compare_bytes_descending);
    fputs(" num     #instances         #bytes  class name\n"
          "-------------------------------------------------------\n",
          out);
    for (size_t i = 0; i < MIN(classes, max_rows) && totals.counts[i].cls; i++) {
        printable_text name = make_printable(totals.counts[i].cls->layout.name);
        fprintf(out, "%4zu: %13zu %14zu  %s\n", i + 1, totals.counts[i].objects,
                totals.counts[i].bytes, name.text);
    }
    fprintf(out, "Total %13zu %14zu\n", totals.total.objects, totals.total.bytes);
    if (!is_complete)
        fputs("The count stopped at a damaged object.\n", out);
    native_free(totals.counts);
    return true;
}
