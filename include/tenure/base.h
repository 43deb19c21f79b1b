/* The types and errors that every part of the interface shares. */
#ifndef TENURE_BASE_H
#define TENURE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_VERSION "0.3.0"

#ifdef __cplusplus
#define TN_BEGIN_DECLS extern "C" {
#define TN_END_DECLS }
#else
#define TN_BEGIN_DECLS
#define TN_END_DECLS
#endif

#define TN_API __attribute__((visibility("default")))

/* The library also exports each TN_INLINE function, under the same name, in a form that serves
 * either reference mode. Define TN_NO_INLINE before <tenure.h> to call those instead. */
#if defined(TN_NO_INLINE) || defined(TN_EXPORT_INLINES)
#define TN_INLINE TN_API
#else
#define TN_INLINE static inline __attribute__((always_inline))
#endif

typedef struct tn_heap tn_heap;
typedef struct tn_thread tn_thread; /* one per thread and heap */
typedef struct tn_fiber tn_fiber;
typedef struct tn_class tn_class;
typedef struct tn_loader tn_loader; /* owns classes; they unload together */
typedef struct tn_visitor tn_visitor;
typedef uint64_t tn_value; /* the runtime's tagged word */

typedef enum { TN_DIRECT_REFERENCES, TN_HANDLE_REFERENCES } tn_reference_mode;

typedef enum {
    TN_OK,
    TN_BAD_FLAG,
    TN_BAD_ARGUMENT,
    TN_OUT_OF_MEMORY, /* also for a length that could never fit */
    TN_NEEDS_POLL,    /* no room without collecting; the next tn_poll() makes room for it */
    TN_BAD_STATE,     /* called from a callback, while blocked, or without a monitor it needs */
    TN_INTERRUPTED,
    TN_IO_ERROR,
    TN_CORRUPT_HEAP
} tn_status;

typedef struct {
    tn_status status;
    char message[256];
} tn_error;

/* A word w holds a reference when (w & tag_mask) - tag_min <= tag_max - tag_min, unsigned, and
 * w & address_mask lies in the heap. Moving adds (new - old) to w, so tags survive. */
typedef struct {
    uint64_t tag_mask, tag_min, tag_max, address_mask;
} tn_encoding;

/* The indices of a buffer's slots that may refer to young objects. The runtime keeps one beside the
 * buffer, zeroes it at first, and otherwise leaves it to tn_touch_range() and the collector. */
typedef struct {
    size_t start, end;
} tn_dirty_range;

#endif
