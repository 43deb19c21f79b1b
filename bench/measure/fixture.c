#include "fixture.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SKIPPED_NODES = 16 };

static void on_collection(const tn_event *event, void *user)
{
    ((fixture *)user)->last_pause_ns += event->pause_ns;
}

static void destroy(void *object, void *user)
{
    (void)object;
    ((fixture *)user)->serial++;
}

static const tn_class *define(const fixture *r, tn_layout layout)
{
    return must(r, tn_class_define(r->thread, &layout));
}

void fixture_open(fixture *r, size_t size, const char *flags, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, flags);
    vsnprintf(text, sizeof text, flags, arguments);
    va_end(arguments);
    fixture_open_with(r, size, (tn_config){.flags = text});
}

void fixture_open_with(fixture *r, size_t size, tn_config config)
{
    config.on_collection = on_collection;
    config.user = r;
    tn_error error;
    *r = (fixture){.heap = tn_heap_create(&config, &error), .size = size};
    if (!r->heap)
        errx(EXIT_FAILURE, "%s", error.message);
    r->thread = checked(tn_attach(r->heap));

    static const tn_field fields[] = {TN_FIELD(node, left, TN_REF), TN_FIELD(node, right, TN_REF)};
    r->node = define(r, (tn_layout){"node", sizeof(node), fields, .field_count = COUNT_OF(fields)});
    r->mortal =
        define(r, (tn_layout){"mortal", sizeof(node), .super = r->node, .destroy = destroy});
    r->refs = define(r, (tn_layout){"refs", sizeof(ref_array), .element = TN_REF});
    r->bytes = define(r, (tn_layout){"bytes", sizeof(size_t), .element = TN_I8});
    tn_root_push(r->thread, &r->subject);
    tn_root_push(r->thread, &r->other);
    /* A heap's first object and its handle lie at the same offset in their pages. The processor
     * confuses such addresses, which slows that one object several times over. */
    for (size_t i = 0; i < SKIPPED_NODES; i++)
        new_node(r);
    r->subject = new_node(r);
    r->other = new_node(r);
}

void fixture_close(fixture *r)
{
    tn_heap_destroy(r->heap);
}

void fixture_fail(const fixture *r)
{
    errx(EXIT_FAILURE, "%s", tn_last_error(r->thread)->message);
}

void populate(fixture *r)
{
    r->subject = new_refs(r, r->size);
    for (size_t i = 0; i < r->size; i++)
        put(r, i, new_node(r));
}

double pause_of(fixture *r, tn_collection kind)
{
    r->last_pause_ns = 0;
    tn_collect(r->thread, kind);
    return (double)r->last_pause_ns;
}
