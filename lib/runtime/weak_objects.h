/* The classes of weak objects. */
#pragma once

#include "runtime/heap.h"

bool weak_define_classes(tn_heap *heap);
