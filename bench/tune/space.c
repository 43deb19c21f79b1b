#include "tune/space.h"

#include "toolkit/units.h"

#include <math.h>

static void space_init(flag_space *space)
{
    *space = (flag_space){0};
    for (knob which = 0; which < KNOBS; which++) {
        space->levels[which] = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(space->levels[which], g_strdup(""));
    }
}

/* Returns the level, which is an earlier one if that has the same flags. */
static G_GNUC_PRINTF(3, 4) unsigned add_level(flag_space *space, knob which, const char *format,
                                              ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *flags = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    GPtrArray *levels = space->levels[which];
    unsigned level = levels->len;
    if (!g_ptr_array_find_with_equal_func(levels, flags, g_str_equal, &level))
        g_ptr_array_add(levels, g_steal_pointer(&flags));
    return level;
}

static label whole_mib(double bytes)
{
    return flag_size(MAX((uint64_t)(bytes / MIB), 1) * MIB);
}

/* From a size that fits a core's cache up to most of the heap. */
static void add_young_sizes(flag_space *space, double heap)
{
    space->fixed_start.level[KNOB_YOUNG] = add_level(space, KNOB_YOUNG, "-Xmn512k");
    for (uint64_t size = MIB; (double)size < 0.4 * heap; size *= 2) {
        unsigned level = add_level(space, KNOB_YOUNG, "-Xmn%s", flag_size(size).text);
        if ((double)size <= heap / 4)
            space->fixed_start.level[KNOB_YOUNG] = level;
    }
    add_level(space, KNOB_YOUNG, "-Xmn%s", whole_mib(heap / 2).text);
    add_level(space, KNOB_YOUNG, "-Xmn%s", whole_mib(0.75 * heap).text);
}

static void add_free_ratios(flag_space *space, int least, int most)
{
    add_level(space, KNOB_GROWTH, "-XX:MinHeapFreeRatio=%d -XX:MaxHeapFreeRatio=%d", least, most);
}

static void add_ways_to_save_memory(flag_space *space, double peak)
{
    add_free_ratios(space, 20, 40);
    add_free_ratios(space, 10, 20);
    for (int step = 1; step <= 12; step++)
        add_level(space, KNOB_LIMIT, "-Xmx%s",
                  whole_mib(fmax(peak * pow(0.85, step), 2 * MIB)).text);
    add_level(space, KNOB_HUGE_PAGES, "-XX:-UseTransparentHugePages");
}

static void add_ways_to_save_time(flag_space *space, double heap)
{
    add_free_ratios(space, 70, 90);
    add_level(space, KNOB_GROWTH, "-Xms%s", whole_mib(heap / 2).text);
    space->fixed_start.level[KNOB_GROWTH] =
        add_level(space, KNOB_GROWTH, "-Xms%s", whole_mib(heap).text);
}

void space_for_goal(flag_space *space, tuning_goal goal, uint64_t heap, double peak, unsigned cores)
{
    space_init(space);
    if (goal.aim == METRIC_MEMORY) {
        add_young_sizes(space, fmin(peak, (double)heap));
        add_ways_to_save_memory(space, fmin(peak, (double)heap));
    } else {
        add_young_sizes(space, (double)heap);
        add_ways_to_save_time(space, (double)heap);
    }
    for (int halvings = 0; goal.aim == METRIC_PAUSE && halvings < 3; halvings++)
        add_level(space, KNOB_PAUSE_GOAL, "-XX:MaxGCPauseMillis=%g",
                  CLAMP(ldexp(1e3 * goal.pause, -halvings), 0.001, 1e5));
    if (goal.aim != METRIC_PAUSE) /* A full collection is less work than a marking cycle. */
        add_level(space, KNOB_PAUSE_GOAL, "-XX:MaxGCPauseMillis=0");
    add_level(space, KNOB_TENURING, "-XX:MaxTenuringThreshold=0");
    add_level(space, KNOB_TENURING, "-XX:MaxTenuringThreshold=2");
    add_level(space, KNOB_SURVIVORS, "-XX:SurvivorRatio=2");
    add_level(space, KNOB_SURVIVORS, "-XX:SurvivorRatio=32");
    if (cores > 1)
        add_level(space, KNOB_WORKERS, "-XX:ParallelGCThreads=1");
    if (cores > 3)
        add_level(space, KNOB_WORKERS, "-XX:ParallelGCThreads=%u", MIN(cores / 2, 8));
}

void space_add_concurrent_workers(flag_space *space, unsigned cores)
{
    for (unsigned count = 0; count < MIN(cores, 9); count = MAX(2 * count, 1))
        add_level(space, KNOB_CONCURRENT_WORKERS, "-XX:ConcGCThreads=%u", count);
}

void space_for_sweep(flag_space *space, const GPtrArray *flags)
{
    space_init(space);
    for (size_t i = 0; i < flags->len; i++)
        g_ptr_array_add(space->levels[KNOB_SWEPT], g_strdup(flags->pdata[i]));
}

void space_clear(flag_space *space)
{
    for (knob which = 0; which < KNOBS; which++)
        g_clear_pointer(&space->levels[which], g_ptr_array_unref);
}

bool setting_is_fixed(setting point)
{
    return point.level[KNOB_YOUNG] > 0;
}

bool setting_shares_sizes(setting a, setting b)
{
    return a.level[KNOB_YOUNG] == b.level[KNOB_YOUNG] &&
           a.level[KNOB_LIMIT] == b.level[KNOB_LIMIT] &&
           a.level[KNOB_YOUNG] + a.level[KNOB_LIMIT] > 0;
}

bool knob_applies(knob which, setting point)
{
    if (which == KNOB_YOUNG || which == KNOB_TENURING || which == KNOB_SURVIVORS)
        return setting_is_fixed(point);
    return (which != KNOB_PAUSE_GOAL && which != KNOB_CONCURRENT_WORKERS) ||
           !setting_is_fixed(point);
}

bool knob_is_ladder(knob which)
{
    return which == KNOB_YOUNG || which == KNOB_LIMIT;
}

char *setting_flags(const flag_space *space, setting point)
{
    GString *flags = g_string_new(NULL);
    for (knob which = 0; which < KNOBS; which++)
        if (point.level[which] > 0 && knob_applies(which, point))
            g_string_append_printf(flags, "%s%s", flags->len > 0 ? " " : "",
                                   (char *)space->levels[which]->pdata[point.level[which]]);
    return g_string_free(flags, false);
}

bool setting_advance(const flag_space *space, setting *point)
{
    for (knob which = 0; which < KNOBS; which++) {
        if (++point->level[which] < space->levels[which]->len)
            return true;
        point->level[which] = 0;
    }
    return false;
}
