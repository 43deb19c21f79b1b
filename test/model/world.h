/* The model's parts. A heap holds several worlds, each a graph of its own with its own random
 * numbers. A mutator takes a turn in any world that it can lock, so worlds change in parallel and
 * their objects pass between threads.
 *
 * Invariant [no-revival]: a step finds objects only by strong paths from the world's roots. Only an
 * audit, at its end, roots an object that had none. So whatever an audit finds strongly reachable
 * has been so since the audit before, and no collection in between may have treated it as dead. */
#ifndef TEST_WORLD_H
#define TEST_WORLD_H

#include <pthread.h>
#include <stdatomic.h>
#include <tenure.h>

#include "model.h"
#include "support/coroutine.h"
#include "support/encodings.h"
#include "support/random.h"

/* ---- The plan: what the seed decides for the whole heap ---- */

enum { MAX_MUTATORS = 6, MAX_WORLDS = 4 };

typedef struct {
    char flags[512];
    const value_style *style; /* NULL: no tagged values */
    bool compressed_references;
    bool scan_stacks, allow_moving, collect_only_at_polls, concurrent_marking;
    bool has_sweep_weak; /* without it, a cycle runs destructors after its final pause */
    bool has_background_threads;
    bool favors_evacuation; /* under StressGC, with no object that keeps its region in place */
    bool fibers;            /* each world runs on a fiber, whose local roots last between turns */
    bool overfill;          /* the worlds outgrow the heap, so out-of-memory is no failure */
    bool hoard; /* most objects survive and none has a destructor, so Eden is tenured in place */
    bool has_own_allocator;    /* native memory comes from tn_set_allocator() */
    bool has_raw_parts;        /* VALUES objects come from tn_new_sized() */
    uint64_t alignment_shifts; /* two bits for each shape: its alignment is 8 shifted by them */
    uint64_t omitted_steps;    /* a bit for each kind: without some, others reach further */
    size_t mutators, worlds;
    size_t world_bytes; /* how much a world keeps before it drops roots */
} run_plan;

run_plan make_plan(uint64_t seed, random_source *random);

/* ---- Records: the model of an object ---- */

typedef enum {
    NODE,
    WIDE, /* a subclass of NODE with slots far from its start */
    REFS,
    VALUES,
    BYTES,
    TABLE,   /* slots in a malloc'd buffer: trace and destroy callbacks */
    UPVALUE, /* points into itself: moved and trace callbacks */
    WEAK,
    EPHEMERON,
    STRING, /* interned, so shared by the worlds and known by its text alone */
    LOADER, /* no object: its slots are its class's static variables */
    ROOTS   /* no object: its slots are the world's roots */
} shape;

enum { OWN_SHAPES = UPVALUE + 1 }; /* the test's own classes, whose objects name their record */

/* Sets of shapes. */
enum {
    ARRAYS = 1 << REFS | 1 << VALUES,
    CLONEABLE = 1 << NODE | 1 << WIDE | 1 << BYTES | ARRAYS,
    OWN = (1 << OWN_SHAPES) - 1,
    UNIQUE = OWN | 1 << WEAK | 1 << EPHEMERON,
    REFERABLE = UNIQUE | 1 << STRING,
    WITH_SLOTS = (OWN & ~(1 << BYTES)) | 1 << LOADER | 1 << ROOTS
};

typedef struct record record;
typedef struct world world;

typedef struct {
    record *object; /* NULL: the slot holds just `bits` */
    uint64_t bits;  /* otherwise the tag */
} content;

typedef enum { STRONG, RETAINED, SEEN, MARKS } mark;

/* Lasts until the heap is destroyed, since callbacks and queues may name it at any time. */
struct record {
    world *home;
    size_t id;
    shape shape;
    const tn_class *cls;
    size_t length, size;
    content *slots;
    size_t slot_count, slot_capacity;
    size_t raw_size;      /* VALUES: bytes after its elements, of which byte i is fill + i */
    uint8_t fill;         /* BYTES: element i is fill + i */
    uint32_t hash;        /* 0 until asked for */
    void *place;          /* its bytes, if they may never move */
    void *reference;      /* when it was last seen */
    size_t locks;         /* how deeply the mutator in turn holds its monitor */
    size_t finalizations; /* registered, and not yet delivered */
    bool dead;            /* the heap has said so, for good */
    bool destroyed;

    /* If it was old when it was last seen: its bytes, and the counts of the run at that time. */
    void *old_address;
    uint64_t full_count, finish_count;

    record *loader;      /* of its class; for a LOADER, of its class's superclass */
    record *stands_for;  /* the LOADER whose object or mirror this is */
    record *attached_to; /* the WEAK whose attachment this is */

    /* WEAK: target and attachment. EPHEMERON: key and value. LOADER: its object and its mirror. */
    record *first, *second;
    tn_strength strength;
    bool cleared, awaits_queue;
    bool is_queue_overdue; /* it reads as cleared, and the cycle in progress must queue it */
    tn_loader *handle;     /* LOADER */

    /* Numbers of audits. */
    size_t marked_at[MARKS];
    size_t strong_since; /* STRONG at every audit from this one on */
    size_t seen_before;  /* the previous one at which it was SEEN */
};

typedef struct {
    record **at;
    size_t count, capacity;
} record_list;

void append(record_list *list, record *item);

/* An object in both forms. The reference is good until the next call that may collect. */
typedef struct {
    record *record;
    void *reference;
} object;

/* ---- Worlds ---- */

enum {
    GLOBAL_ROOTS = 12,
    CALLBACK_ROOTS = 8,
    LOCAL_ROOTS = 4,
    FIRST_LOCAL_ROOT = GLOBAL_ROOTS + CALLBACK_ROOTS,
    ROOT_COUNT = FIRST_LOCAL_ROOT + LOCAL_ROOTS,
    PINS = 8,
    LOCKS = 4,
    WEAK_TABLE_SIZE = 16,
    STRINGS = 64
};

typedef struct {
    void *address;
    bool tagged;
    bool is_compressed; /* `address` is that of a tn_ref32 */
} slot;

typedef struct {
    record *record;
    void **global;
} held_object;

/* An object taken from one of the heap's queues, on its way to its own world. */
typedef struct delivery {
    held_object held;
    bool finalizable;
    struct delivery *next;
} delivery;

typedef struct run run;

struct world {
    run *run;
    void **gate;          /* a global: the object whose monitor is this world's lock */
    delivery *deliveries; /* under run.delivery_lock */

    tn_thread *thread; /* the mutator in turn */
    coroutine *fiber;
    random_source random;
    size_t steps, next_audit_step;
    size_t audits, compared, evacuated, mixed;
    size_t steps_while_marking, steps_while_reclaiming;
    size_t bytes; /* at least what the world keeps alive */
    bool allocation_failed;

    record *roots;
    slot root_slots[ROOT_COUNT];
    tn_value callback_roots[CALLBACK_ROOTS];
    object pins[PINS];
    void *pinned_bytes[PINS];
    held_object locks[LOCKS];
    object weak_table[WEAK_TABLE_SIZE]; /* swept by sweep_weak */

    void **ballast; /* a global */
    size_t ballast_length;

    record_list records;
    record_list mortals;     /* TABLEs and LOADERs, until their callbacks have run */
    record_list finalizable; /* until they are delivered */
};

/* The phase of the marking cycle, as the events give it. */
typedef enum : uint8_t { PHASE_IDLE, PHASE_MARKING, PHASE_RECLAIMING } observed_phase;

struct run {
    run_plan plan;
    tn_heap *heap;
    const tn_class *classes[OWN_SHAPES], *string_class;
    record strings[STRINGS];
    world worlds[MAX_WORLDS];
    pthread_mutex_t delivery_lock;     /* never held across a safepoint */
    tn_thread *_Atomic unbound_thread; /* mutators exchange theirs for it */
    model_totals *totals;
    size_t step_limit;
    atomic_size_t steps;

    /* Written only while the mutators are stopped. */
    uint64_t collections, cycle_step_count, full_count, finish_count;
    observed_phase phase;
};

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

static inline size_t below(world *w, size_t bound)
{
    return random_below(&w->random, bound);
}

static inline bool chance(world *w, size_t odds)
{
    return one_in(&w->random, odds);
}

static inline bool is_one_of(const record *model, unsigned shapes)
{
    return (shapes >> model->shape & 1) != 0;
}

/* ---- shapes.c ---- */

void define_shapes(run *r, tn_thread *thread);

/* A subclass of NODE or of one of its other subclasses, with static variables. NULL on failure. */
const tn_class *define_loaded_class(world *w, tn_loader *loader, const tn_class *super);

record *new_record(world *w, shape kind, size_t length);

/* Makes the record of an object that was just allocated. Of a NULL reference, notes the failure
 * and returns no record. */
object adopt(world *w, shape kind, void *reference, size_t length);

/* Allocates in one of the API's ways. `cls` may be NULL, for the shape's own. */
object allocate(world *w, shape kind, const tn_class *cls, size_t length);

/* Requires the bytes of a BYTES object from index `from`, or of a raw part, to be zero, and fills
 * them. */
void fill_bytes(object target, size_t from);

/* A new node, while nothing but the call keeps `kept`. */
object construct_node(world *w, object *kept);
object intern_string(world *w, size_t number);

record *record_of(void *reference);
slot slot_of(world *w, object owner, size_t index);

/* Fails unless the object is the record's; and unless all but its slots is as recorded. */
void check_identity(world *w, object found);
void check_body(world *w, object found);

/* What slot `index` refers to, having checked its word against the model. */
object read_slot(world *w, object owner, size_t index);

/* ---- edit.c ---- */

/* A strongly reachable object of one of `shapes`, or no record if a few random walks find none. */
object pick(world *w, unsigned shapes);

/* Roots a local, unless the plan makes that needless. The step's end pops it. */
void hold(world *w, object *local);

/* What a slot is to hold, in both forms. */
typedef struct {
    content model;
    uint64_t word;
} filling;

filling filling_for(world *w, slot destination, object target);

/* Stores without a barrier. */
void store_word(slot destination, uint64_t word);
void write_slot(world *w, object owner, size_t index, object target);

/* Stores `fresh` in a slot somewhere, and what was there in `fresh`, if it has a slot. */
void link_in(world *w, object fresh);

/* ---- steps.c and audit.c ---- */

void take_step(world *w);
void unpin(world *w, size_t index);
void unlock(world *w, size_t index);
void drop_roots(world *w);

/* Compares the world with the heap, and then roots some objects that were not strongly reachable.
 * Never collects. If `is_exact`, it also requires the dead to be gone. */
void audit(world *w, bool is_exact);

#endif
