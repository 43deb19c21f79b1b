/* Carries out a relocation plan: moves the objects and updates every reference to them. */
#pragma once

#include "gc/relocation.h"

void compact_roots(collector *gc, compaction work);

/* Also frees the handles of dead objects, and sweeps the regions that stay. */
void compact_heap(collector *gc, compaction work);

/* Sweeps the weak tables, and leaves every slot with its final address. */
void compact_finish(collector *gc, compaction work);
