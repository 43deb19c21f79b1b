/* Class loaders. */
#pragma once

#include "runtime/heap.h"

/* As class_may_use(), for a loader, which may be NULL. */
bool loader_may_use(tn_thread *thread, const tn_loader *loader, const char *call);
