/* The word before every object. No other file knows its bits.
 *
 *  63   42 41  11 10  7 6          5            4             3          2           1        0
 * | class | hash | age | INTERNED | REMEMBERED | PENDING_KEY | RETAINED | FORWARDED | PARKED | LOCK
 *
 * While a young collection runs, the header of a copied object is the copy's address plus
 * FORWARDED.
 *
 * Class 0 is a filler: dead space, whose hash field is its length in words, less one. A zero word
 * is therefore a filler too, so memory that was zeroed but never used can be walked.
 *
 * Mutators change a header only by atomic read-modify-write, since locks, hashes and the barrier
 * share it. */
#pragma once

#include <tenure.h>

#include "os/base.h"
#include "os/sync.h"

/* The runtime's own struct. A pointer to one is never a handle. */
typedef struct object object;

typedef uint64_t header;
typedef uint32_t class_number;

constexpr int WORD = 8;
constexpr int MIN_OBJECT = 2 * WORD; /* so that a reference always lies inside its object */

constexpr header HEADER_LOCKED = 1 << 0;
constexpr header HEADER_PARKED = 1 << 1; /* the lock is inflated: threads are queued for it */
constexpr header HEADER_FORWARDED = 1 << 2;
constexpr header HEADER_RETAINED = 1 << 3;    /* reached by this young collection, and not copied */
constexpr header HEADER_PENDING_KEY = 1 << 4; /* an ephemeron or a loader is pending on it */
constexpr header HEADER_REMEMBERED = TN_HEADER_TOUCHED; /* the whole object is remembered */

constexpr header HEADER_INTERNED = 1 << 6; /* a weak table refers to it, so no cycle may move it */

constexpr int AGE_SHIFT = 7;
constexpr int HASH_SHIFT = 11;
constexpr uint32_t HASH_MASK = 0x7FFFFFFF;
constexpr int CLASS_SHIFT = TN_CLASS_SHIFT;
constexpr class_number CLASS_NUMBERS = 1 << 22;

static inline char *get_object_start(const object *obj)
{
    return (char *)obj - TN_HEADER_SIZE;
}

static inline object *get_object_at(const char *start)
{
    return (object *)(start + TN_HEADER_SIZE);
}

/* Invariant [aligned]: an object's address is a multiple of its class's alignment. The padding that
 * a header at `start` would need before it is a filler, and counts as no object's bytes. */
static inline size_t get_padding(const char *start, size_t max_padding)
{
    return -((uintptr_t)start + TN_HEADER_SIZE) & max_padding; /* An empty PLAB starts at NULL. */
}

static inline header *get_header_address(const object *obj)
{
    return (header *)obj - 1;
}

static inline header get_header(const object *obj)
{
    return LOAD_RELAXED(get_header_address(obj));
}

static inline void set_header(object *obj, header word)
{
    STORE_RELAXED(get_header_address(obj), word);
}

/* On failure `*expected` becomes the current header. */
static inline bool replace_header(object *obj, header *expected, header word)
{
    return __atomic_compare_exchange_n(get_header_address(obj), expected, word, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static inline void set_header_flag(object *obj, header flag)
{
    __atomic_fetch_or(get_header_address(obj), flag, __ATOMIC_RELEASE);
}

/* True for the one caller that found it set. */
static inline bool clear_header_flag(object *obj, header flag)
{
    return __atomic_fetch_and(get_header_address(obj), ~flag, __ATOMIC_RELAXED) & flag;
}

static inline header make_header(class_number number)
{
    return (header)number << CLASS_SHIFT;
}

static inline class_number get_class_number(header word)
{
    return (class_number)(word >> CLASS_SHIFT);
}

/* Equal for two objects that marking treats alike. Never 0 for an object. */
static inline header get_tracing_key(header word)
{
    return word & (~(header)0 << CLASS_SHIFT | HEADER_PENDING_KEY);
}

static inline unsigned get_age(header word)
{
    return (word >> AGE_SHIFT) & TN_MAX_AGE;
}

static inline header increment_age(header word)
{
    return word + ((header)(get_age(word) < TN_MAX_AGE) << AGE_SHIFT);
}

static inline header set_max_age(header word)
{
    return word | (header)TN_MAX_AGE << AGE_SHIFT;
}

/* 0 until a hash is assigned. */
static inline uint32_t get_hash(header word)
{
    return (word >> HASH_SHIFT) & HASH_MASK;
}

static inline header add_hash(header word, uint64_t hash)
{
    return word | (hash & HASH_MASK) << HASH_SHIFT;
}

static inline header make_forwarding_header(const object *copy)
{
    return (uintptr_t)copy | HEADER_FORWARDED;
}

static inline object *get_forwardee(header word)
{
    return (object *)(word - HEADER_FORWARDED);
}

static inline bool is_filler(header word)
{
    return get_class_number(word) == 0;
}

static inline size_t get_filler_size(header word)
{
    return ((size_t)get_hash(word) + 1) * WORD;
}

static inline void write_filler(char *start, size_t size)
{
    set_header(get_object_at(start), add_hash(0, size / WORD - 1));
}
