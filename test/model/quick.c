/* The fixed seeds that every `make test` runs. */
#include "model.h"
#include "support/fixture.h"
#include "support/process.h"

/* Last: included before <criterion/criterion.h>, it leaves TestSuite meaning nothing. */
#include <criterion/parameterized.h>

constexpr size_t STEPS = 6000;
constexpr size_t MIN_SEEDS_PER_MODE = 8;
constexpr size_t MAX_SEEDS_PER_MODE = 256;

SUITE(model);

/* The name of a state that runs in `mode` should reach and `totals` lacks, or NULL. */
static const char *find_unreached_state(const model_totals *totals, uint64_t mode)
{
    const struct {
        bool is_reached;
        const char *name;
    } states[] = {
        {totals->compared, "a compared object"},
        {totals->cycle_steps[TN_CYCLE_MARK], "a marking slice"},
        {totals->concurrent_cycles || !has_concurrent_marking(mode), "a concurrent cycle"},
        {totals->cycle_steps[TN_CYCLE_ABANDON], "an abandoned cycle"},
        {totals->full_in_cycle, "a full collection during a cycle"},
        {totals->young_while_marking, "a young collection during marking"},
        {totals->steps_while_marking, "a step during marking"},
        {totals->steps_while_reclaiming, "a step during reclaiming"},
        {totals->multithreaded_cycles, "a cycle with several mutators"},
        {totals->fiber_cycles, "a cycle with fibers"},
        {totals->evacuated || get_root_mode(mode) == ROOTS_SCANNED, "an evacuated object"},
        {totals->mixed, "a mixed region"},
    };
    /* Under a sanitizer, the seeds that the rarer states need would take minutes. */
    for (size_t i = 0; i < (is_sanitized() ? 3 : COUNT_OF(states)); i++)
        if (!states[i].is_reached)
            return states[i].name;
    return nullptr;
}

ParameterizedTestParameters(model, the_heap_matches_the_model)
{
    static uint64_t modes[MODEL_MODES];
    for (size_t i = 0; i < MODEL_MODES; i++)
        modes[i] = i;
    return cr_make_param_array(uint64_t, modes, MODEL_MODES);
}

/* Scheduling decides some of the states, so it runs further seeds until it has reached them all.
 * The rarest comes in about one seed of eight, so only a fault exhausts MAX_SEEDS_PER_MODE. */
ParameterizedTest(const uint64_t *mode, model, the_heap_matches_the_model)
{
    model_totals totals = {};
    size_t min_seeds = MIN_SEEDS_PER_MODE / (is_thread_sanitized() ? 4 : is_sanitized() ? 2 : 1);
    size_t count = 0;
    for (; count < min_seeds || find_unreached_state(&totals, *mode); count++) {
        cr_assert_lt(count, MAX_SEEDS_PER_MODE, "no run in mode %zu had %s", *mode,
                     find_unreached_state(&totals, *mode));
        run_model(*mode + count * MODEL_MODES, is_thread_sanitized() ? STEPS / 2 : STEPS, &totals);
    }
    cr_log_info("mode %zu: %zu seeds", *mode, count);
}
