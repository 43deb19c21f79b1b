/* Roots, and the visitor that callbacks report slots to. */
#ifndef TENURE_ROOTS_H
#define TENURE_ROOTS_H

#include <tenure/abi.h>

TN_BEGIN_DECLS

/* Makes the variable `local`, which holds a reference or NULL, a root until the end of the
 * enclosing block. Collections update it. The thread must not detach before that end. */
#define TN_ROOT(thread, local) TN_WITH_UNIQUE_ID(TN_ROOT_AT, thread, &(local), 0)
#define TN_ROOT_VALUE(thread, local) TN_WITH_UNIQUE_ID(TN_ROOT_AT, thread, &(local), TN_VALUE_SLOT)

/* For roots that do not follow the blocks of the program. `slot` is the address of a variable.
 * A push never fails. If one finds no memory, nothing moves or dies until it is popped, and calls
 * that need a collection set TN_OUT_OF_MEMORY. */
TN_INLINE void tn_root_push(tn_thread *thread, void *slot);
TN_INLINE void tn_root_push_value(tn_thread *thread, tn_value *slot);
TN_INLINE void tn_root_pop(tn_thread *thread, size_t count);

/* How many roots are pushed. Those of TN_ROOT do not count. */
TN_INLINE size_t tn_root_depth(const tn_thread *thread);

typedef struct {
    tn_thread *thread;
    const tn_root_link *links;
    size_t depth;
} tn_root_scope;

/* The end drops every local root, of either kind, that was made since the beginning. To unwind
 * after longjmp, begin a scope before the setjmp, and end it before any call that may collect. */
TN_INLINE tn_root_scope tn_root_scope_begin(tn_thread *thread);
TN_INLINE void tn_root_scope_end(const tn_root_scope *scope);

/* A scope from this statement to the end of the enclosing block. */
#define TN_ROOT_SCOPE(thread) \
    TN_WITH_UNIQUE_ID(TN_SCOPE_UNTIL, tn_root_scope_end) = tn_root_scope_begin(thread)

/* The parts of those macros. A link must lie in memory, so its scope is apart, for registers. */
TN_INLINE tn_root_scope tn_root_link_in(tn_thread *thread, tn_root_link *link, void *slot,
                                        unsigned kind);
TN_INLINE void tn_root_link_out(const tn_root_scope *scope);

#define TN_ROOT_AT(thread, slot, kind, id) \
    tn_root_link TN_JOIN(tn_link_, id);    \
    TN_SCOPE_UNTIL(tn_root_link_out, id) = \
        tn_root_link_in(thread, &TN_JOIN(tn_link_, id), slot, kind)
#define TN_SCOPE_UNTIL(end, id) \
    __attribute__((cleanup(end), unused)) const tn_root_scope TN_JOIN(tn_scope_, id)
#define TN_JOIN(name, id) TN_PASTE(name, id)
#define TN_PASTE(name, id) name##id

/* From version 22, Clang's -Wpedantic reports __COUNTER__. */
#if defined(__clang__) && __clang_major__ >= 22
// clang-format off
#define TN_WITH_UNIQUE_ID(macro, ...)                                                         \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") \
    macro(__VA_ARGS__, __COUNTER__) _Pragma("clang diagnostic pop")
// clang-format on
#else
#define TN_WITH_UNIQUE_ID(macro, ...) macro(__VA_ARGS__, __COUNTER__)
#endif

/* A root that lasts until it is freed, by any thread. Read and assign it plainly. Never collects.
 * Every collection reads every global, so keep large tables in heap arrays. */
TN_API void **tn_global_new(tn_thread *thread, void *reference);
TN_API void tn_global_free(tn_thread *thread, void **global);
TN_API tn_value *tn_global_new_value(tn_thread *thread, tn_value value);
TN_API void tn_global_free_value(tn_thread *thread, tn_value *global);

/* In visit_roots and trace. A slot is updated before the call returns, and may be reported twice.
 * Do not follow it from inside the callback. */
TN_API void tn_visit(tn_visitor *visitor, void *slot);
TN_API void tn_visit_values(tn_visitor *visitor, tn_value *slots, size_t count);

/* Report a buffer of `count` references or values, of which a young collection reads only those in
 * `dirty`. The buffer may be reallocated freely, since the range holds indices. */
TN_API void tn_visit_range(tn_visitor *visitor, void *slots, size_t count, tn_dirty_range *dirty);
TN_API void tn_visit_value_range(tn_visitor *visitor, tn_value *slots, size_t count,
                                 tn_dirty_range *dirty);

/* In sweep_weak: updates the slot and returns true, or returns false because its object died.
 * What is not a reference into the heap survives, and so does every old object in a young
 * collection. sweep_weak runs once a collection; twice only if native memory has run out. */
TN_API bool tn_survives(tn_visitor *visitor, void *slot);
TN_API bool tn_value_survives(tn_visitor *visitor, tn_value *slot);

/* Whether old objects are traced too: in a full collection, and in a marking cycle. */
TN_API bool tn_is_full_collection(const tn_visitor *visitor);

TN_END_DECLS

#endif
