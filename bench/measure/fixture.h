/* The heap that a probe works on. */
#ifndef BENCH_FIXTURE_H
#define BENCH_FIXTURE_H

#include <tenure.h>

#include "../harness/support.h"
#include "probe.h"

typedef struct {
    void *left, *right;
} node;

typedef struct {
    size_t length;
    void *at[];
} ref_array;

struct fixture {
    tn_heap *heap;
    tn_thread *thread;
    const tn_class *node, *mortal, *refs, *bytes; /* a mortal is a node with a destructor */
    void *subject, *other;                        /* roots; at first each is a node */
    size_t size;
    size_t serial; /* for probes that must not repeat themselves */
    uint64_t last_pause_ns;
};

/* `r` must stay where it is until it is closed. */
__attribute__((format(printf, 3, 4))) void fixture_open(fixture *r, size_t size, const char *flags,
                                                        ...);
void fixture_open_with(fixture *r, size_t size, tn_config config);
void fixture_close(fixture *r);

_Noreturn void fixture_fail(const fixture *r);

static inline void *must(const fixture *r, const void *result)
{
    if (!result)
        fixture_fail(r);
    return (void *)result;
}

static inline void *new_node(const fixture *r)
{
    return must(r, tn_new(r->thread, r->node));
}

static inline void *new_refs(const fixture *r, size_t length)
{
    return must(r, tn_new_array(r->thread, r->refs, length));
}

static inline node *node_of(void *reference)
{
    return tn_deref(reference);
}

static inline void **slot_of(void *array, size_t index)
{
    return &((ref_array *)tn_deref(array))->at[index];
}

/* Stores into the array that is `subject`. */
static inline void put(const fixture *r, size_t index, void *reference)
{
    tn_store(r->thread, r->subject, slot_of(r->subject, index), reference);
}

/* Makes `subject` an array of `size` new nodes. */
void populate(fixture *r);

/* Collects, and returns the pause in nanoseconds. */
double pause_of(fixture *r, tn_collection kind);

/* Defines a probe's `repeat`. The statements may use `r`, its thread `t`, and the counter `i`. */
#define REPEAT(name, ...)                      \
    static void name(fixture *r, size_t count) \
    {                                          \
        tn_thread *t = r->thread;              \
        for (size_t i = 0; i < count; i++) {   \
            __VA_ARGS__;                       \
            __asm__("" : : "r"(t) : "memory"); \
        }                                      \
    }

#endif
