#include "configuration.h"

const configuration configurations[CONFIGURATION_COUNT] = {
    [TENURE] = {"tenure", "Tenure", "#d9480f", ON_TENURE, .flags = ""},
    [CONCURRENT] = {"concurrent", "Tenure, concurrent", "#f59f00", ON_TENURE,
                    .flags = "--concurrent"},
    [COMPRESSED] = {"compressed", "Tenure, 32-bit and fast paths", "#862e0a", ON_TENURE,
                    .flags = "--variant compressed"},
    [LOW_PAUSE] = {"low-pause", "Tenure, concurrent, 0.5 ms goal", "#c2255c", ON_TENURE,
                   .flags = "--concurrent -XX:MaxGCPauseMillis=0.5"},
    [BASELINE] = {"baseline", "Baseline", "#9c36b5", ON_BASELINE, .flags = ""},
    [BOEHM] = {"boehm", "Boehm", "#495057", ON_BOEHM, .flags = ""},
    [BOEHM_INCREMENTAL] = {"boehm-incremental", "Boehm, incremental", "#adb5bd", ON_BOEHM,
                           .flags = "--variant incremental"},
    [SERIAL] = {"serial", "Serial", "#a5d8ff", ON_JAVA, .flags = "-XX:+UseSerialGC"},
    [PARALLEL] = {"parallel", "Parallel", "#4dabf7", ON_JAVA, .flags = "-XX:+UseParallelGC"},
    [G1] = {"g1", "G1", "#1864ab", ON_JAVA, "-XX:+UseG1GC",
            .latency_flags = "-XX:+AlwaysPreTouch -XX:MaxGCPauseMillis=5"},
    [ZGC] = {"zgc", "ZGC", "#0c8599", ON_JAVA, "-XX:+UseZGC",
             .latency_flags = "-XX:+AlwaysPreTouch"},
    [SHENANDOAH] = {"shenandoah", "Shenandoah", "#5c940d", ON_JAVA, "-XX:+UseShenandoahGC",
                    .latency_flags = "-XX:+AlwaysPreTouch"},
    [HANDWRITTEN] = {"handwritten", "Hand-written", "#5c940d", ON_HANDWRITTEN, "",
                     .only = {"interpreter"}},
    [MALLOC] = {"malloc", "jemalloc", "#adb5bd", ON_MALLOC, "", .only = {"core"}},
    [NO_GOAL] = {"no-goal", "No pause goal", nullptr, ON_TENURE, .flags = "-XX:MaxGCPauseMillis=0"},
    [HANDLES] = {"handles", "Handles", nullptr, ON_TENURE, "--variant handles", .only = {"core"}},
    [SCANNED] = {"scanned", "Scanned stacks", nullptr, ON_TENURE, "--variant scanned",
                 .only = {"core", "deep-stacks"}},
    [SCANNED_MOVING] = {"scanned-moving", "Scanned stacks, moving", nullptr, ON_TENURE,
                        "--variant scanned-moving", .only = {"deep-stacks"}},
    [TAGGED] = {"tagged", "Tagged values", nullptr, ON_TENURE, "--variant tagged",
                .only = {"core"}},
    [TENURE_UNSIZED] = {"tenure-default", "Tenure, no flags", nullptr, ON_TENURE, "",
                        .only = {"core"}},
    [BOEHM_UNSIZED] = {"boehm-default", "Boehm, no flags", nullptr, ON_BOEHM, "", .only = {"core"}},
};

constexpr configuration_set TENURE_MODES = ONLY(TENURE) | ONLY(CONCURRENT) | ONLY(BASELINE);

/* In each latency scenario, the measured requests retain more bytes than the heap has free, so
 * every collector must reclaim old objects during the measurement. */
const scenario default_scenarios[SCENARIO_COUNT] = {
    [THROUGHPUT] = {"throughput", "Throughput", "core,interpreter,threaded,held-out",
                    TENURE_MODES | ONLY(COMPRESSED) | THROUGHPUT_PEERS | ONLY(MALLOC) | VARIANTS |
                        UNSIZED,
                    .heap_factor = 3, .headline = {"core", "interpreter"}},
    [TIGHT_HEAP] = {"tight-heap", "Tight heap", "core,interpreter",
                    ONLY(TENURE) | ONLY(COMPRESSED) | ONLY(NO_GOAL) | ONLY(BASELINE) |
                        (THROUGHPUT_PEERS & ~ONLY(PARALLEL)),
                    .heap_factor = 1.5},
    [MODERATE_LOAD] = {"moderate-load", "Moderate load", "latency",
                       ONLY(TENURE) | ONLY(LOW_PAUSE) | ONLY(BASELINE) | LATENCY_PEERS,
                       .heap_factor = 3, .live_mib = 64, .duration_s = 2.5,
                       .headline = {"key-value"}},
    [OVERLOAD] = {"overload", "High load", "key-value", TENURE_MODES | LATENCY_PEERS,
                  .heap_factor = 2, .live_mib = 128, .rate = 100000, .duration_s = 2},
    [SMALL_LIVE_SET] = {"small-live-set", "Small live set", "key-value", TENURE_MODES,
                        .heap_factor = 1.5, .live_mib = 64, .rate = 200000, .duration_s = 2},
    [LARGE_LIVE_SET] = {"large-live-set", "Large live set", "key-value", TENURE_MODES,
                        .heap_factor = 1.5, .live_mib = 4096, .rate = 200000, .duration_s = 8},
};
