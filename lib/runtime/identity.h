/* Object descriptions. */
#pragma once

#include "runtime/heap.h"

tn_object_info heap_describe(const tn_heap *heap, const object *obj);
