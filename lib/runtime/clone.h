/* Shallow copies of objects. */
#pragma once

#include "runtime/heap.h"

/* As require_object(), for an object that may be copied. */
object *require_copyable(tn_thread *thread, void *reference, const char *call);

/* A copy with `size_field` for its get_size_field(), truncated or extended with zeroes. May
 * collect. */
void *clone_object(tn_thread *thread, void *reference, size_t size_field);
