/* The random model test: mutators change object graphs through the whole API, a plain model in
 * malloc'd memory mirrors each change, and audits compare the two.
 *
 * The seed decides the flags, the threads and every step. With several threads, or a policy that
 * reads the clock, it does not decide when collections fall, so a replay may need a few tries. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include <stddef.h>
#include <stdint.h>

#include <tenure.h>

/* A seed's remainder by MODEL_MODES selects the kind of roots and of marking. */
typedef enum : uint8_t { ROOTS_PRECISE, ROOTS_SCANNED, ROOTS_SCANNED_MOVING } root_mode;
constexpr size_t MODEL_MODES = 8;

static inline root_mode get_root_mode(uint64_t seed)
{
    static const root_mode modes[] = {ROOTS_PRECISE, ROOTS_SCANNED, ROOTS_PRECISE,
                                      ROOTS_SCANNED_MOVING};
    return modes[seed % MODEL_MODES / 2];
}

static inline bool has_concurrent_marking(uint64_t seed)
{
    return seed % 2;
}

typedef struct {
    uint64_t steps, collections;
    uint64_t parallel, failed_promotions, tenured_in_place; /* among those collections */
    uint64_t cycle_steps[TN_CYCLE_ABANDON + 1];             /* likewise, by tn_cycle_step */
    uint64_t young_while_marking, full_in_cycle;            /* likewise */
    /* Cycles that finished their marking: with background threads, several mutators, or fibers. */
    uint64_t concurrent_cycles, multithreaded_cycles, fiber_cycles;
    uint64_t steps_while_marking, steps_while_reclaiming;
    /* Objects, summed over the audits: all; moved by a cycle; in a region of both generations. */
    uint64_t compared, evacuated, mixed;
} model_totals;

/* Runs one heap from creation to destruction, for about `steps` steps, and adds to `totals`.
 * On a mismatch, a crash or a hang it prints the seed and how to replay it, and aborts. */
void run_model(uint64_t seed, size_t steps, model_totals *totals);

#endif
