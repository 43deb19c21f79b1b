/* To add a flag, give it a member in heap_options and a row here, and run `make flags-page`. */
#include "flags/table.h"

#include "os/base.h"

/* The kind of value and the member that holds it. A member of the wrong type does not compile. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses
#define SETS(value_kind, type, field) \
    .kind = (value_kind),             \
    .member = _Generic(((heap_options *)nullptr)->field, type: offsetof(heap_options, field))
// NOLINTEND(bugprone-macro-parentheses)
#define SWITCH(field) SETS(VALUE_SWITCH, bool, field)
#define COUNT(field) SETS(VALUE_COUNT, size_t, field)
#define SIZE(field) SETS(VALUE_SIZE, size_t, field)
#define HEAP_SIZE(field) SETS(VALUE_HEAP_SIZE, size_t, field), .max = MAX_HEAP_SIZE
#define PERCENT(field) SETS(VALUE_PERCENT, size_t, field), .max = 100
#define SHARE(field) SETS(VALUE_SHARE, size_t, field), .max = FULL_SHARE
#define MILLIS(field) SETS(VALUE_MILLIS, uint64_t, field)
#define TEXT(field) SETS(VALUE_TEXT, char *, field)
#define LIST(value_kind, field) SETS(value_kind, listed_flag *, field), .role = ROLE_LIST
#define FIXED_POLICY .role = ROLE_FIXED_POLICY
#define IGNORED(value_kind) .kind = (value_kind), .role = ROLE_IGNORED

static const char one_collector[] = "Tenure has one collector.";
static const char no_permanent[] = "Classes live in metaspace: see -XX:MaxMetaspaceSize.";
static const char one_layout[] = "Headers are always 8 bytes.";
static const char not_locked[] = "No flag needs unlocking.";

// clang-format off
const flag flag_table[] = {
    {"MaxHeapSize", "Xmx", HEAP_SIZE(max_heap), .min = 2 * MIB, .derived = "a quarter of memory",
     .meaning = "The maximum size of young and old together. Rounded up to 2m.",
     .group = "Heap size"},
    {"InitialHeapSize", "Xms", HEAP_SIZE(initial_heap), .min = MIB, .or_zero = true,
     .derived = "16m",
     .meaning = "The heap's size at the start, and its minimum when shrinking. Rounded up to 2m."},
    {"MinHeapFreeRatio", PERCENT(min_free_percent), .preset = "40",
     .meaning = "Old grows after a full collection until this much of it is free."},
    {"MaxHeapFreeRatio", PERCENT(max_free_percent), .preset = "70",
     .meaning = "Old shrinks after a full collection if more than this much of it is free."},
    {"ShrinkHeapInSteps", SWITCH(shrink_in_steps), .preset = "on",
     .meaning = "Shrinks over several full collections, not at once."},
    {"MaxRAM", SIZE(memory), .min = 4 * MIB, .derived = "the machine's or its cgroup's",
     .meaning = "The memory that defaults and percentages are taken from."},
    {"MaxRAMPercentage", SHARE(max_share), .preset = "25",
     .meaning = "The default -Xmx as a share of memory, but at least 126m."},
    {"MinRAMPercentage", SHARE(small_machine_share), .preset = "50",
     .meaning = "Used in place of MaxRAMPercentage where this share of memory is under 125m."},
    {"InitialRAMPercentage", SHARE(initial_share),
     .meaning = "The default -Xms as a share of memory. HotSpot's is 1.5625."},
    {"AlwaysPreTouch", SWITCH(pre_touch), .preset = "off",
     .meaning = "Touches the heap's pages when it gets them, not on first use."},
    {"UseTransparentHugePages", SWITCH(huge_pages), .preset = "on",
     .meaning = "Requests huge pages from the kernel."},

    {"UseAdaptiveSizePolicy", SWITCH(adaptive), .preset = "on",
     .meaning = "Lets the heap size its own generations. Off selects the fixed policy.",
     .group = "Policy and goals"},
    {"MaxGCPauseMillis", MILLIS(pause_goal_ns), .min = MILLION / 1000, .max = MILLION * MILLION,
     .or_zero = true, .preset = "5",
     .meaning = "A goal for every pause of the adaptive policy. 0 is none, and disables marking cycles."},
    {"UseGCOverheadLimit", SWITCH(overhead_limit), .preset = "on",
     .meaning = "Reports out-of-memory when collections take nearly all time and free little."},
    {"GCTimeLimit", PERCENT(overhead_time_percent), .preset = "98",
     .meaning = "The overhead limit's share of time in collections."},
    {"GCHeapFreeLimit", PERCENT(overhead_free_percent), .preset = "2",
     .meaning = "The overhead limit's share of the heap left free."},
    {"DisableExplicitGC", SWITCH(disable_explicit_gc), .preset = "off",
     .meaning = "Ignores the program's own requests to collect."},
    {"SoftRefLRUPolicyMSPerMB", COUNT(soft_ms_per_mib), .max = UINT32_MAX, .preset = "1000",
     .meaning = "How many ms an unused soft reference lasts, for each free MiB of heap."},
    {"ExitOnOutOfMemoryError", SWITCH(exit_on_out_of_memory), .preset = "off",
     .meaning = "Exits with status 3 at the first out-of-memory."},

    {"NewSize", "Xmn", SIZE(initial_young), FIXED_POLICY, .min = 64 * KIB,
     .derived = "from -Xms and NewRatio",
     .meaning = "Young's size at the start, with both survivor spaces.",
     .group = "The young generation (each flag selects the fixed policy)"},
    {"MaxNewSize", "Xmn", SIZE(max_young), FIXED_POLICY, .min = 64 * KIB,
     .derived = "from -Xmx and NewRatio",
     .meaning = "Young's largest size. -Xmn sets this and NewSize together."},
    {"NewRatio", COUNT(new_ratio), FIXED_POLICY, .min = 1, .max = GIB, .preset = "2",
     .meaning = "Old's size over young's."},
    {"SurvivorRatio", COUNT(survivor_ratio), FIXED_POLICY, .min = 1, .max = GIB, .preset = "8",
     .meaning = "Eden's size over one survivor space's."},
    {"MaxTenuringThreshold", COUNT(max_tenuring_threshold), FIXED_POLICY, .max = TN_MAX_AGE + 1,
     .preset = "15",
     .meaning = "How many collections an object may survive in young. 16 never promotes by age."},
    {"TargetSurvivorRatio", PERCENT(target_survivor_percent), FIXED_POLICY, .preset = "50",
     .meaning = "Objects are promoted sooner once a survivor space is fuller than this."},
    {"PretenureSizeThreshold", SIZE(pretenure_size), FIXED_POLICY, .preset = "0",
     .meaning = "Objects of at least this size are allocated in old. 0 is off."},

    {"ParallelGCThreads", COUNT(workers), .max = MAX_GC_WORKERS, .derived = "the usable CPUs",
     .meaning = "The maximum number of GC workers in a pause.",
     .group = "Threads"},
    {"ConcGCThreads", COUNT(concurrent_workers), .max = MAX_GC_WORKERS, .derived = "a quarter of ParallelGCThreads",
     .meaning = "The threads that mark in the background, if the runtime allows it. Fewer than ParallelGCThreads."},
    {"ActiveProcessorCount", COUNT(processor_count), .min = 1, .max = 65536,
     .derived = "the machine's or its cgroup's",
     .meaning = "The number of usable CPUs, from which the counts of GC threads are derived."},
    {"UseSerialGC", SWITCH(serial), .preset = "off",
     .meaning = "Makes the default of ParallelGCThreads 1."},
    {"UseTLAB", SWITCH(use_tlab), .preset = "on",
     .meaning = "Gives each thread a buffer of its own to allocate from."},
    {"TLABSize", SIZE(tlab_size), .min = 2 * KIB, .or_zero = true, .preset = "0",
     .meaning = "The first size of that buffer. 0 is automatic."},
    {"ResizeTLAB", SWITCH(resize_tlab), .preset = "on",
     .meaning = "Fits each thread's buffer to how much the thread allocates."},

    {"MetaspaceSize", SIZE(metaspace_size), .preset = "21m",
     .meaning = "The amount of class data that first causes a full collection.",
     .group = "Memory outside the heap"},
    {"MaxMetaspaceSize", SIZE(max_metaspace), .min = 1, .derived = "no limit",
     .meaning = "The maximum size of class data."},
    {"MaxDirectMemorySize", SIZE(max_direct), .derived = "as -Xmx",
     .meaning = "The maximum size of direct memory. 0 allows none."},

    {nullptr, "Xlog", LIST(VALUE_TEXT, log_flags),
     .meaning = "Logs what the heap does, as in -Xlog:gc. May be repeated. See -Xlog:help.",
     .group = "Observation"},
    {"UsePerfData", SWITCH(perf_data), .preset = "off",
     .meaning = "Lets jstat and jps watch the process."},
    {"HeapDumpOnOutOfMemoryError", SWITCH(dump_on_out_of_memory), .preset = "off",
     .meaning = "Writes an HPROF file at the first out-of-memory."},
    {"HeapDumpAfterFullGC", SWITCH(dump_after_full), .preset = "off",
     .meaning = "Writes one after each full collection."},
    {"FullGCHeapDumpLimit", COUNT(full_dump_limit), .preset = "10",
     .meaning = "The maximum number of dumps that HeapDumpAfterFullGC writes. 0 is no limit."},
    {"HeapDumpPath", TEXT(dump_path), .derived = "java_pid%p.hprof",
     .meaning = "The file or directory for those dumps. No file is ever overwritten."},
    {"HeapDumpSegmentSize", SIZE(dump_segment), .min = 64 * KIB, .max = GIB, .preset = "1g",
     .meaning = "A longer array is dumped as an array of segments. The format limits a record."},
    {"PrintClassHistogramAfterFullGC", SWITCH(histogram_after_full), .preset = "off",
     .meaning = "Prints objects and bytes by class after each full collection."},
    {"ProfileAllocations", SWITCH(profile_allocations), .derived = "on with AllocationProfilePath",
     .meaning = "Samples allocations with their stacks, and writes a profile for pprof."},
    {"AllocationProfilePath", TEXT(profile_path), .derived = "tenure_pid%p.pprof",
     .meaning = "The file for that profile."},
    {"AllocationSampleInterval", SIZE(sample_interval), .min = 1, .max = 64 * GIB,
     .preset = "2m", .meaning = "Bytes between samples, on average. 1 records every allocation."},
    {"ReportOnOutOfMemoryError", SWITCH(report_on_out_of_memory), .preset = "off",
     .meaning = "Describes the heap on standard error at the first out-of-memory."},
    {"CrashOnOutOfMemoryError", SWITCH(crash_on_out_of_memory), .preset = "off",
     .meaning = "The same, and then aborts."},
    {"PrintFlagsFinal", SWITCH(print_flags), .preset = "off",
     .meaning = "Prints each flag's value, and where it came from, on standard output."},

    {nullptr, "Xloggc", LIST(VALUE_TEXT, log_flags),
     .meaning = "-Xlog:gc, to the named file. The -XX:+Print flags below then write there too.",
     .group = "Legacy forms of -Xlog"},
    {nullptr, "verbose:gc", LIST(VALUE_NONE, log_flags), .meaning = "The same as -Xlog:gc."},
    {"PrintGC", LIST(VALUE_SWITCH, log_flags), .meaning = "The same as -Xlog:gc."},
    {"PrintGCDetails", LIST(VALUE_SWITCH, log_flags), .meaning = "The same as -Xlog:gc*."},
    {"PrintHeapAtGC", LIST(VALUE_SWITCH, log_flags), .meaning = "The same as -Xlog:gc,gc+heap."},
    {"PrintTenuringDistribution", LIST(VALUE_SWITCH, log_flags),
     .meaning = "The same as -Xlog:gc,gc+age=trace."},
    {"PrintGCApplicationStoppedTime", LIST(VALUE_SWITCH, log_flags),
     .meaning = "The same as -Xlog:safepoint."},
    {"PrintGCDateStamps", SWITCH(log_dates), .preset = "off",
     .meaning = "Adds the time decorator to every output."},
    {"PrintGCTimeStamps", SWITCH(log_uptimes), .preset = "off",
     .meaning = "Adds the uptime decorator to every output."},
    {"UseGCLogFileRotation", SWITCH(log_rotation), .preset = "on",
     .meaning = "Off makes the default of filecount 0."},
    {"NumberOfGCLogFiles", COUNT(log_file_count), .max = MAX_LOG_ARCHIVES, .preset = "5",
     .meaning = "The default of filecount: how many earlier files of a log are kept."},
    {"GCLogFileSize", SIZE(log_file_size), .preset = "20m",
     .meaning = "The default of filesize: the size at which a log starts a new file."},

    {"VerifyBeforeGC", SWITCH(verify_before), .derived = "on under StressGC",
     .meaning = "Checks the whole heap before each collection, and aborts at an error.",
     .group = "Finding bugs"},
    {"VerifyAfterGC", SWITCH(verify_after), .preset = "off",
     .meaning = "The same, after each collection."},
    {"StressGC", SWITCH(stress), .derived = "on with StressInterval or StressGCALot",
     .meaning = "Collects often and moves all that can move, to expose a missing root."},
    {"StressGCALot", SWITCH(stress_a_lot), .preset = "off",
     .meaning = "For test suites: StressGC, and also at polls, new call sites and early in a run."},
    {"StressInterval", COUNT(stress_interval), .min = 1, .max = GIB, .derived = "100",
     .meaning = "Allocations between those collections, on average."},
    {"StressSeed", COUNT(stress_seed), .preset = "1",
     .meaning = "Chooses when they happen. The same seed repeats a run."},
    {"CheckLayouts", SWITCH(check_layouts), .derived = "on under StressGCALot",
     .meaning = "Warns of a word that holds a moved object's address but is not a declared slot."},
    {"MarkStackSize", COUNT(mark_stack_entries), .min = 4, .max = 256 * MIB,
     .derived = "64k, and more while -Xmx leaves room",
     .meaning = "Entries in a GC worker's mark stack."},
    {"RememberedSetSize", COUNT(remembered_entries), .min = 1, .max = GIB,
     .derived = "in proportion to -Xmx",
     .meaning = "Old slots remembered one by one, before a coarser record takes over."},
    {"PromotionFailureALotInterval", COUNT(promotion_failure_interval), .preset = "0",
     .meaning = "Makes promotion fail in every Nth young collection. 0 is never."},

    {"IgnoreUnrecognizedVMOptions", SWITCH(ignore_unknown), .preset = "off",
     .meaning = "Skips flags that are not in this list, in any position.",
     .group = "Other"},
    {"UseHandles", .kind = VALUE_SWITCH, .role = ROLE_REJECTED,
     .meaning = "Only Tenure's own programs take this, as an argument. A runtime chooses handles "
                "when it is compiled, with TN_USE_HANDLES."},

    {"ThreadStackSize", "Xss", IGNORED(VALUE_SIZE),
     .meaning = "The program makes its own threads and stacks.",
     .group = "Accepted with a notice, and without effect"},
    {"UseParallelGC", IGNORED(VALUE_SWITCH), .meaning = one_collector},
    {"UseG1GC", IGNORED(VALUE_SWITCH), .meaning = one_collector},
    {"UseZGC", IGNORED(VALUE_SWITCH), .meaning = one_collector},
    {"UseShenandoahGC", IGNORED(VALUE_SWITCH), .meaning = one_collector},
    {"UseConcMarkSweepGC", IGNORED(VALUE_SWITCH), .meaning = one_collector},
    
    {"PermSize", IGNORED(VALUE_SIZE), .meaning = no_permanent},
    {"MaxPermSize", IGNORED(VALUE_SIZE), .meaning = no_permanent},
    {"CompressedClassSpaceSize", IGNORED(VALUE_SIZE), .meaning = no_permanent},
    {"UseCompressedOops", IGNORED(VALUE_SWITCH), .meaning = "The runtime chooses which fields are TN_REF32."},
    {"UseCompressedClassPointers", IGNORED(VALUE_SWITCH), .meaning = one_layout},
    {"UseCompactObjectHeaders", IGNORED(VALUE_SWITCH), .meaning = one_layout},
    {"UseBiasedLocking", IGNORED(VALUE_SWITCH), .meaning = "Locks are thin, and never biased."},
    {"UseContainerSupport", IGNORED(VALUE_SWITCH), .meaning = "A cgroup's limits always count."},
    {"UnlockDiagnosticVMOptions", IGNORED(VALUE_SWITCH), .meaning = not_locked},
    {"UnlockExperimentalVMOptions", IGNORED(VALUE_SWITCH), .meaning = not_locked},
};
// clang-format on

const size_t flag_count = COUNT_OF(flag_table);
