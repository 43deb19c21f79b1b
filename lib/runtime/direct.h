/* Native memory that counts against -XX:MaxDirectMemorySize. */
#pragma once

#include "os/table.h"
#include "thread/thread.h"

typedef struct {
    address_table blocks; /* those not yet freed, by their starts; under the heap's lock */
    const tn_class *buffer_class;
} direct_memory;

bool direct_define_class(tn_heap *heap);

/* At a poll: collects until the thread's `pending_direct_size` fits, or sets its
 * error. */
bool direct_satisfy_pending(tn_thread *thread);

void direct_free_all(direct_memory *direct);
