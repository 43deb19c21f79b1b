/* The weak object, which serves soft, weak and phantom references and ephemerons. */
#pragma once

#include <tenure.h>

typedef enum : uint8_t { GENERATION_YOUNG, GENERATION_OLD, GENERATIONS } heap_generation;

/* A discovered reference, which is processed once the liveness of `target` is known. */
typedef struct weak_node {
    void *target;                         /* a reference */
    struct weak_node *links[GENERATIONS]; /* NULL except while that tracer has it on a list */
} weak_node;

typedef struct {
    weak_node node; /* an ephemeron's key */
    void *value;    /* an ephemeron's value; or the attachment, which is an ordinary strong slot */
} ephemeron;

typedef struct {
    ephemeron base;
    /* If it is to be queued: a reference to itself, since a collection cannot otherwise find its
     * handle. Once queued: the next in the queue. */
    void *next_cleared;
    uint64_t last_used_ms; /* on a clock that only collections advance */
    tn_strength strength;
} weak_reference;
