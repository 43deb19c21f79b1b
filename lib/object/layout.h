/* Turns the runtime's tn_layout into a class. */
#pragma once

#include "object/class.h"

/* Fails with TN_BAD_ARGUMENT, naming the invalid member. `config` is that of `heap`. */
bool layout_check(const tn_layout *layout, const tn_heap *heap, const tn_config *config,
                  tn_error *error);

/* The memory that layout_build() needs for a checked layout. */
size_t layout_bytes(const tn_layout *layout);

/* Builds the class in zeroed `memory`. It has no number yet, and no inline allocation. */
tn_class *layout_build(void *memory, const tn_layout *layout);
