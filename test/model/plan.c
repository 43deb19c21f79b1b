/* Draws a heap's flags, features and threads. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/process.h"
#include "world.h"

__attribute__((format(printf, 2, 3))) static void add_flag(run_plan *plan, const char *format, ...)
{
    size_t used = strlen(plan->flags);
    plan->flags[used++] = ' ';
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(plan->flags + used, sizeof plan->flags - used, format, arguments);
    va_end(arguments);
}

static void maybe_switch(run_plan *plan, random_source *random, size_t odds, const char *flag)
{
    if (one_in(random, odds))
        add_flag(plan, "-XX:%s", flag);
}

static void maybe_set(run_plan *plan, random_source *random, size_t odds, const char *name,
                      size_t least, size_t most)
{
    if (one_in(random, odds))
        add_flag(plan, "-XX:%s=%zu", name, least + random_below(random, most - least + 1));
}

static void choose_sizing(run_plan *plan, random_source *random, size_t heap_mib)
{
    add_flag(plan, "-Xmx%zum", heap_mib);
    if (one_in(random, 2))
        add_flag(plan, "-Xms%zum", one_in(random, 2) ? heap_mib : 4);
    if (one_in(random, 4))
        add_flag(plan, "-XX:MinHeapFreeRatio=5 -XX:MaxHeapFreeRatio=10 -XX:-ShrinkHeapInSteps");
    if (plan->hoard || plan->favors_evacuation || !one_in(random, 4))
        return;
    add_flag(plan, "-XX:-UseAdaptiveSizePolicy");
    if (!one_in(random, 4))
        add_flag(plan, "-Xmn%zuk", (size_t)256 << random_below(random, 4));
    maybe_set(plan, random, 2, "SurvivorRatio", 1, 10);
    maybe_set(plan, random, 2, "MaxTenuringThreshold", 0, 16);
    maybe_set(plan, random, 3, "TargetSurvivorRatio", 0, 100);
    maybe_set(plan, random, 5, "PretenureSizeThreshold", 64, 20000);
}

/* The shortest goals make each slice one batch: too slow under StressGC, where it is tiny. */
static void choose_pause_goal(run_plan *plan, random_source *random)
{
    static const char *const goals[] = {"0.001", "0.001", "0.01", "0.05", "0.5", "5", "0"};
    size_t first = strstr(plan->flags, "+StressGC") ? 3 : 0;
    size_t count = sizeof goals / sizeof *goals - !one_in(random, 4);
    if (!strstr(plan->flags, "-UseAdaptiveSizePolicy"))
        add_flag(plan, "-XX:MaxGCPauseMillis=%s",
                 goals[first + random_below(random, count - first)]);
}

static void choose_workers(run_plan *plan, random_source *random)
{
    static const size_t worker_counts[] = {1, 1, 1, 2, 2, 3, 4, 7, 16};
    size_t count = worker_counts[random_below(random, sizeof worker_counts / sizeof(size_t))];
    count += count == 1 && plan->concurrent_marking && !one_in(random, 8);
    add_flag(plan, "-XX:ParallelGCThreads=%zu", count);
    plan->has_background_threads = plan->concurrent_marking && count > 1;
    if (plan->has_background_threads)
        maybe_set(plan, random, 2, "ConcGCThreads", 1, count - 1);
}

static void choose_rare_paths(run_plan *plan, random_source *random)
{
    if (plan->favors_evacuation || (!plan->hoard && one_in(random, 2))) {
        add_flag(plan, "-XX:+StressGC -XX:StressInterval=%zu",
                 (size_t)16 << random_below(random, 8));
        maybe_set(plan, random, 1, "StressSeed", 1, 1000000);
        maybe_switch(plan, random, 2, "-VerifyBeforeGC");
    } else {
        maybe_switch(plan, random, 4, "+VerifyBeforeGC");
    }
    maybe_switch(plan, random, 4, "+VerifyAfterGC");
    maybe_set(plan, random, 4, "MarkStackSize", 4, 32);
    maybe_set(plan, random, 4, "RememberedSetSize", 1, 64);
    maybe_set(plan, random, 4, "PromotionFailureALotInterval", 1, 5);
    maybe_set(plan, random, 2, "SoftRefLRUPolicyMSPerMB", 0, 0);
    maybe_set(plan, random, 6, "MetaspaceSize", 16384, 65536);
    maybe_set(plan, random, 6, "TLABSize", 2048, 65536);
    maybe_switch(plan, random, 8, "-UseTLAB");
}

run_plan make_plan(uint64_t seed, random_source *random)
{
    run_plan plan = {.scan_stacks = get_root_mode(seed) != ROOTS_PRECISE,
                     .allow_moving = get_root_mode(seed) == ROOTS_SCANNED_MOVING,
                     .concurrent_marking = has_concurrent_marking(seed)};
    plan.style = one_in(random, 4) ? NULL : &value_styles[random_below(random, VALUE_STYLES)];
    plan.has_sweep_weak = one_in(random, 2);
    plan.collect_only_at_polls = one_in(random, 5);
    plan.overfill = one_in(random, 8);
    plan.favors_evacuation = seed / MODEL_MODES % 4 == 3;
    plan.hoard = one_in(random, 8) && !plan.favors_evacuation;
    if (one_in(random, 2)) {
        plan.omitted_steps = random_word(random);
        plan.omitted_steps &= random_word(random);
    }
    plan.mutators = one_in(random, 2) ? 1 : 2 + random_below(random, MAX_MUTATORS - 1);
    plan.worlds = plan.mutators == 1 ? 1 : 1 + random_below(random, MAX_WORLDS);

    size_t heap_mib = plan.overfill ? 4 : plan.hoard ? 32 : (size_t)4 << random_below(random, 4);
    size_t quarter_share = (heap_mib << 20) / 4 / plan.worlds;
    plan.world_bytes = plan.overfill ? SIZE_MAX : quarter_share >> random_below(random, 3);

    choose_sizing(&plan, random, heap_mib);
    choose_rare_paths(&plan, random);
    choose_pause_goal(&plan, random);
    choose_workers(&plan, random);

    plan.fibers = one_in(random, 3);
    plan.compressed_references = one_in(random, 3);
    plan.has_raw_parts = one_in(random, 2);
    plan.alignment_shifts = one_in(random, 2) ? random_word(random) : 0;
    plan.has_own_allocator = one_in(random, 3);

    /* A sanitized verifier takes 0.1 s on a hoarded heap, and a cycle has hundreds of pauses. */
    if (plan.hoard && is_sanitized())
        add_flag(&plan, "-XX:-VerifyBeforeGC -XX:-VerifyAfterGC");

    /* These runs spend nearly all their time collecting, on purpose. */
    add_flag(&plan, "-XX:-UseGCOverheadLimit");
    return plan;
}
