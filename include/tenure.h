/* Tenure: a generational garbage-collected heap for language runtimes.
 *
 * A reference is the address of the runtime's own struct; the header sits just before it. With
 * TN_USE_HANDLES defined before this header, it is a stable handle that tn_deref() reads through.
 *
 * "May collect" marks the only calls during which objects move or die. Such a call keeps its own
 * reference arguments alive; any other reference must be in a root.
 *
 * A call that fails returns NULL or false, leaves the heap usable and sets tn_last_error(), which
 * success leaves alone. The library never calls longjmp, and prints or exits only if a flag asks
 * for it. It aborts, with a message, only if a collection cannot be both run and trusted:
 *   - a verifying flag finds the heap corrupt
 *   - a thread has popped more roots than it pushed
 *   - with scan_stacks, a thread has stopped on a stack that is not registered as a fiber's
 *
 * A tn_thread may be used only by the thread that attached or bound it, and not while it is
 * blocked. */
#ifndef TENURE_H
#define TENURE_H

#include <tenure/allocator.h>
#include <tenure/base.h>
#include <tenure/class.h>
#include <tenure/direct.h>
#include <tenure/event.h>
#include <tenure/fiber.h>
#include <tenure/flags.h>
#include <tenure/heap.h>
#include <tenure/loader.h>
#include <tenure/monitor.h>
#include <tenure/object.h>
#include <tenure/observe.h>
#include <tenure/ref32.h>
#include <tenure/roots.h>
#include <tenure/sized.h>
#include <tenure/thread.h>
#include <tenure/weak.h>

#include <tenure/abi.h>
#ifndef TN_NO_INLINE
#include <tenure/inline.h>
#include <tenure/inline_ref32.h>
#endif

#endif
