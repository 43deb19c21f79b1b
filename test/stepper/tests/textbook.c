/* The behaviours that textbooks show with HotSpot's Serial collector, read from the GC log. The
 * stepper's own objects take a few KiB. */
#include "run.h"

#include <stdio.h>
#include <string.h>

/* Eden has 8 MiB, each survivor space 1 MiB, and old 10 MiB. */
#define SMALL "-Xms20m -Xmx20m -Xmn10m -XX:SurvivorRatio=8 "
#define GROWING "-Xms16m -Xmx256m -XX:-UseAdaptiveSizePolicy "

/* Makes all of those objects, and moves them to old. */
#define SETTLE "keep 0 waste 0 gc "

enum { OWN_KIB = 8, MAX_PAUSES = 40 };

typedef struct {
    const char *log;
    char order[MAX_PAUSES + 1]; /* Y for a young collection, F for a full one */
    unsigned old_used[MAX_PAUSES], old_capacity[MAX_PAUSES]; /* KiB, after each */
    unsigned young_at_exit, old_at_exit;
} history;

TestSuite(textbook, .timeout = TIMEOUT);

// A line that does not match leaves a zero, which the tests then reject.
// NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion)
static history play(const char *flags, const char *orders)
{
    history h = {.log =
                     run(STEP "'-Xlog:gc*,gc+age=trace::none' %s Scenario %s 2>&1", flags, orders)};
    size_t n = 0;
    for (const char *line = h.log; *line && n < MAX_PAUSES; line = strchr(line, '\n') + 1) {
        sscanf(line, "GC(%*u) Tenured: %*uK(%*uK)->%uK(%uK)", &h.old_used[n], &h.old_capacity[n]);
        sscanf(line, " def new generation total %*uK, used %uK", &h.young_at_exit);
        sscanf(line, " tenured generation total %*uK, used %uK", &h.old_at_exit);
        char kind;
        unsigned before;
        if (sscanf(line, "GC(%*u) Pause %c%*[^>\n]>%uK", &kind, &before) == 2)
            h.order[n++] = kind;
    }
    return h;
}
// NOLINTEND(bugprone-unchecked-string-to-number-conversion)

/* The figures are unsigned, so too little fails as well. */
#define assert_about(h, kib, expected)                                        \
    cr_assert((kib) - (expected) <= OWN_KIB, "%uK is not %uK in:\n%s", (kib), \
              (unsigned)(expected), (h).log)
#define assert_order(h, expected) cr_assert_str_eq((h).order, expected, "%s", (h).log)

Test(textbook, objects_start_in_eden_and_overflow_a_survivor_into_old)
{
    history h = play(SMALL, "3x keep 2048 keep 4096");
    assert_order(h, "Y");
    assert_about(h, h.old_at_exit, 6144U);
    assert_about(h, h.young_at_exit, 4096U);
}

Test(textbook, large_objects_go_straight_to_old)
{
    static const struct {
        const char *flags;
        unsigned kib;
        bool old;
    } cases[] = {
        {SMALL, 4096, false},
        {SMALL "-XX:PretenureSizeThreshold=3m", 4096, true},
        {SMALL "-XX:PretenureSizeThreshold=3145744", 3072, true}, /* with its header, exactly */
        {SMALL "-XX:PretenureSizeThreshold=3145752", 3072, false},
        {SMALL "-XX:PretenureSizeThreshold=8k -XX:-UseTLAB", 16, true},
        {SMALL, 9216, true}, /* larger than Eden */
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char orders[32];
        snprintf(orders, sizeof orders, "keep %u", cases[i].kib);
        history h = play(cases[i].flags, orders);
        assert_order(h, "");
        assert_about(h, cases[i].old ? h.old_at_exit : h.young_at_exit, cases[i].kib);
    }
}

/* Two arrays of 5 MiB never share Eden, so each after the first costs a young collection. */
Test(textbook, a_survivor_is_promoted_at_the_threshold)
{
    static const unsigned thresholds[] = {0, 1, 15, 16}; /* 16 means never */
    for (size_t i = 0; i < sizeof thresholds / sizeof *thresholds; i++) {
        char flags[128];
        snprintf(flags, sizeof flags, SMALL "-XX:MaxTenuringThreshold=%u", thresholds[i]);
        history h = play(flags, "keep 256 21x waste 5120");
        assert_order(h, "YYYYYYYYYYYYYYYYYYYY");
        for (unsigned n = 0; n < 20; n++)
            assert_about(h, h.old_used[n], n >= thresholds[i] && thresholds[i] < 16 ? 256U : 0U);
    }
}

Test(textbook, the_threshold_drops_when_the_ages_together_fill_half_a_survivor)
{
    history h = play(SMALL, SETTLE "waste 5120 keep 300 waste 5120 keep 300 3x waste 5120");
    assert_order(h, "FYYYY");
    assert_says(h.log, "GC(1) Desired survivor size 524288 bytes, new threshold 15",
                "GC(2) Desired survivor size 524288 bytes, new threshold 2",
                "GC(2) - age   1:     307216 bytes", "GC(2) - age   2:     307216 bytes",
                "GC(3) Desired survivor size 524288 bytes, new threshold 15",
                "GC(3) - age   2:     307216 bytes,     307216 total",
                "GC(4) - age   3:     307216 bytes,     307216 total");
    assert_about(h, h.old_used[2], 0U);
    assert_about(h, h.old_used[3], 300U);

    h = play(SMALL, SETTLE "waste 5120 keep 200 waste 5120 keep 200 3x waste 5120");
    assert_says(h.log, "GC(4) - age   3:     204816 bytes", "GC(4) - age   4:     204816 bytes");
    assert_about(h, h.old_at_exit, 0U);
}

Test(textbook, a_failed_promotion_is_followed_by_a_full_collection)
{
    history h = play(SMALL "-XX:PretenureSizeThreshold=4m", "waste 7168 8x keep 1024");
    assert_order(h, "YF");
    assert_says(h.log, "GC(0) Promotion failed", "exit 0");
    assert_about(h, h.old_used[1], 7168U);
}

Test(textbook, a_young_collection_that_would_probably_fail_is_not_tried)
{
    history h = play(SMALL, "8x keep 1024 drop 7 8x keep 1024");
    assert_order(h, "YF");
    cr_assert_null(strstr(h.log, "Promotion failed"));
    assert_about(h, h.old_used[0], 7168U);
    assert_about(h, h.old_used[1], 7168U);
}

Test(textbook, three_full_collections_come_before_out_of_memory)
{
    history h = play(SMALL, "28x keep 1024");
    assert_order(h, "YFFF");
    assert_about(h, h.old_used[1], 9216U);
    assert_says(h.log, "java.lang.OutOfMemoryError: Java heap space", "exit 1");
}

Test(textbook, old_grows_at_once_and_shrinks_in_steps)
{
    history h = play(GROWING, "60x keep 1024 gc drop 54 5x gc");
    cr_assert(strncmp(h.order, "YYYFYYF", 7) == 0, "%s", h.log);
    size_t peak = strlen(h.order) - 6;
    for (size_t n = 0; n <= peak; n++)
        if (h.order[n] == 'F') /* 40% is free */
            assert_about(h, h.old_capacity[n], h.old_used[n] * 10 / 6);

    static const unsigned percent_of_excess[] = {0, 10, 40, 100, 0};
    for (size_t n = peak + 1; h.order[n]; n++) {
        unsigned excess = h.old_capacity[n - 1] - h.old_used[n] * 10 / 3; /* over 70% free */
        unsigned cut = excess * percent_of_excess[n - peak - 1] / 100;
        assert_about(h, h.old_capacity[n], h.old_capacity[n - 1] - cut);
    }

    h = play(GROWING "-XX:-ShrinkHeapInSteps", "60x keep 1024 gc drop 54 gc");
    assert_about(h, h.old_capacity[peak + 1], h.old_used[peak + 1] * 10 / 3);
}
