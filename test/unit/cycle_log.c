/* The log's lines for a marking cycle, from events with exact times. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "runtime/heap.h"
#include "scratch.h"

TestSuite(cycle_log, .timeout = 120, .init = scratch_enter, .fini = scratch_remove);

static void notify_event(tn_heap *heap, tn_cycle_step step, uint64_t start_ms, uint64_t pause_us)
{
    static uint64_t number;
    tn_event event = {.number = number,
                      .kind = TN_COLLECT_CYCLE,
                      .cycle_step = step,
                      .cause = TN_CAUSE_STRESS,
                      .start_ns = start_ms * 1000 * 1000,
                      .pause_ns = pause_us * 1000,
                      .before.old.used = number * KIB,
                      .after.old = {number * KIB, 64 * KIB}};
    number++;
    NOTIFY_LISTENERS(&heap->plan, collection_starts, &event);
    NOTIFY_LISTENERS(&heap->plan, collection_ends, &event);
}

static const char *read_log(const char *path)
{
    static char text[4096];
    FILE *file = fopen(path, "r");
    cr_assert_not_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

static void notify_step(tn_heap *heap, tn_cycle_step step, uint64_t start_ms, uint64_t pause_us)
{
    notify_event(heap, step, start_ms, pause_us);
    NOTIFY_LISTENERS(&heap->plan, resuming, &(safepoint_record){});
}

Test(cycle_log, consecutive_slices_share_a_line_except_at_debug)
{
    tn_config config = {.flags = "-Xmx8m -Xlog:gc:info.log:none -Xlog:gc=debug:debug.log:none",
                        .ignore_environment = true};
    tn_heap *heap = tn_heap_create(&config, nullptr);
    cr_assert_not_null(heap);
    notify_step(heap, TN_CYCLE_START, 1, 100);
    notify_step(heap, TN_CYCLE_MARK, 2, 200);
    notify_step(heap, TN_CYCLE_MARK, 3, 700);
    notify_step(heap, TN_CYCLE_MARK, 4, 300);
    notify_step(heap, TN_CYCLE_MARK, 2000, 400);
    notify_event(heap, TN_CYCLE_MARK, 2001, 100);
    notify_step(heap, TN_CYCLE_FINISH, 2001, 500);
    notify_step(heap, TN_CYCLE_SWEEP, 2002, 10);
    notify_step(heap, TN_CYCLE_SWEEP, 2003, 20);
    tn_heap_destroy(heap);
    cr_assert_str_eq(
        read_log("info.log"),
        "Using Serial\n"
        "GC(0) Pause Mark Start (Stress) 0K->0K(64K) 0.100ms\n"
        "GC(3) Pause Mark Slice (Stress) (3 pauses, max 0.700ms) 1K->3K(64K) 1.200ms\n"
        "GC(4) Pause Mark Slice (Stress) 4K->4K(64K) 0.400ms\n"
        "GC(5) Pause Mark Slice (Stress) 5K->5K(64K) 0.100ms\n"
        "GC(6) Pause Mark End (Stress) (same pause) 6K->6K(64K) 0.500ms\n"
        "GC(8) Pause Sweep Slice (Stress) (2 pauses, max 0.020ms) 7K->8K(64K) 0.030ms\n");
    const char *debug = read_log("debug.log");
    cr_assert(strstr(debug, "GC(2) Pause Mark Slice (Stress) 2K->2K(64K) 0.700ms\n") &&
                  !strstr(debug, "pauses"),
              "%s", debug);
}
