#include <stdlib.h>
#include <string.h>

#include "mistakes.h"

bool is_omitted(const char *site)
{
    static const char *selected;
    if (!selected && !(selected = getenv("SEEDED_MISTAKE")))
        selected = "";
    if (strcmp(selected, "list") == 0)
        fprintf(stderr, "%s\n", site);
    return strcmp(selected, site) == 0;
}

static bool is_slot_omitted(const tn_layout *layout, const char *slot_name)
{
    char site[100];
    snprintf(site, sizeof site, "slot:%s:%s", layout->name, slot_name);
    return is_omitted(site);
}

const tn_class *define_class_with_mistake(tn_thread *thread, const tn_layout *layout)
{
    tn_field fields[8];
    tn_layout seeded = *layout;
    seeded.fields = fields;
    seeded.field_count = 0;
    for (size_t i = 0; i < layout->field_count; i++)
        if (!is_slot_omitted(layout, layout->fields[i].name))
            fields[seeded.field_count++] = layout->fields[i];
    if (layout->element == TN_VALUE && is_slot_omitted(layout, "elements"))
        seeded.element = TN_I64;
    return (tn_class_define)(thread, &seeded);
}
