/* What follows from the flags: sizes, the policy, other defaults, and conflicts. */
#include <stdio.h>

#include "flags.h"

TestSuite(flag_sizes, .timeout = 120);

/* In KiB, as HotSpot 17 reports under -XX:+UseSerialGC with 16 GiB and a default -Xms of 16m. */
static const struct {
    const char *flags;
    size_t max_heap, initial_heap, initial_young, max_young, survivor;
} hotspot_sizes[] = {
    {"", 4194304, 16384, 5440, 1398080, 512},
    {"-Xmx100m", 102400, 16384, 5440, 34112, 512},
    {"-Xms45m -Xmx77m", 79872, 47104, 15680, 26624, 1536},
    {"-Xms40m -Xmx40m -Xmn20m", 40960, 40960, 20480, 20480, 2048},
    {"-Xms5g", 5242880, 5242880, 1747584, 1747584, 174720},
    {"-Xms4m -Xmx4m -XX:NewRatio=9", 4096, 4096, 768, 768, 64},
    {"-Xms16m -Xmx400m -XX:NewRatio=30", 409600, 16384, 1280, 13184, 128},
    {"-Xms50m -Xmx300m -Xmn13000k -XX:SurvivorRatio=3", 307200, 51200, 12992, 12992, 2560},
    {"-Xms24m -Xmx24m -Xmn24m", 24576, 24576, 20160, 20160, 1984},
    {"-Xms24m -Xmx90m -Xmn30m", 92160, 24576, 24512, 30720, 2432},
    {"-Xms60m -Xmx200m -XX:NewSize=9m", 204800, 61440, 9216, 68224, 896},
    {"-Xms60m -Xmx200m -XX:MaxNewSize=9m", 204800, 61440, 9216, 9216, 896},
    {"-Xms60m -Xmx60m -XX:NewSize=9m -XX:MaxNewSize=30m", 61440, 61440, 9216, 9216, 896},
    {"-Xms60m -Xmx200m -XX:NewSize=30m -XX:MaxNewSize=9m", 204800, 61440, 30720, 30720, 3072},
    {"-Xms60m -Xmx200m -Xmn20m -XX:NewSize=5m", 204800, 61440, 5120, 20480, 512},
    {"-XX:MaxRAMPercentage=33.3", 5586944, 16384, 5440, 1862272, 512},
};

Test(flag_sizes, are_hotspots)
{
    for (size_t i = 0; i < COUNT_OF(hotspot_sizes); i++) {
        const char *flags = hotspot_sizes[i].flags;
        heap_options options = accepted(flags);
        cr_expect_eq(options.max_heap / KIB, hotspot_sizes[i].max_heap, "%s", flags);
        cr_expect_eq(options.initial_heap / KIB, hotspot_sizes[i].initial_heap, "%s", flags);
        cr_expect_eq(options.initial_young / KIB, hotspot_sizes[i].initial_young, "%s", flags);
        cr_expect_eq(options.max_young / KIB, hotspot_sizes[i].max_young, "%s", flags);
        cr_expect_eq(options_survivor_size(&options, options.initial_young) / KIB,
                     hotspot_sizes[i].survivor, "%s", flags);
    }
}

Test(flag_sizes, the_heap_starts_small)
{
    cr_assert_eq(accepted(nullptr).initial_heap, 16 * MIB);
    cr_assert_eq(accepted("-Xms0").initial_heap, 16 * MIB);
    cr_assert_eq(accepted("-Xmx6m").initial_heap, 6 * MIB);
    cr_assert_eq(accepted("-Xmn100m").initial_heap, 106 * MIB);
    cr_assert_eq(accepted("-XX:InitialRAMPercentage=1.5625").initial_heap, 256 * MIB);
    cr_assert_eq(accepted("-Xms12.5%").initial_heap, 2 * GIB);
}

Test(flag_sizes, young_is_as_typed_while_old_has_any_room)
{
    heap_options options = accepted("-Xmx8m -Xmn7m");
    cr_assert(options.initial_young == 7 * MIB && options.max_young == 7 * MIB);
    cr_assert_eq(accepted("-Xmx8m -Xmn64k").max_young, 192 * KIB);
}

Test(flag_sizes, the_default_limit_follows_the_machine)
{
    machine_limits machine = MOCK_MACHINE;
    machine.memory = 400 * MIB;
    cr_assert_eq(accepted_on(machine, "").max_heap, 126 * MIB);
    machine.memory = 60 * MIB;
    cr_assert_eq(accepted_on(machine, "").max_heap, 30 * MIB);
    machine.memory = MIB;
    cr_assert_eq(accepted_on(machine, "").max_heap, 2 * MIB);
}

Test(flag_sizes, the_default_limit_fits_the_address_space)
{
    machine_limits machine = MOCK_MACHINE;
    machine.address_space = 512 * MIB;
    cr_assert_eq(accepted_on(machine, "").max_heap, 48 * MIB);
    refused_on(machine, "-Xmx130m", "-Xmx130m needs");
    refused_on(machine, "-Xms1g", "ulimit -v");
    machine.address_space = MIB;
    refused_on(machine, "", "ulimit -v leaves 1 MiB");
}

/* Each heap is charged its whole budget, which is the most that it reserves. */
Test(flag_sizes, ten_thousand_default_heaps_share_the_address_space)
{
    for (size_t memory = 4 * GIB; memory <= 1024 * GIB; memory *= 16) {
        machine_limits machine = MOCK_MACHINE;
        machine.memory = memory;
        for (; machine.heap_count < 10000; machine.heap_count++) {
            heap_options options = accepted_on(machine, "");
            cr_assert_geq(options.max_heap, 64 * MIB, "heap %zu", machine.heap_count);
            machine.mapped_bytes += MIN(options.address_budget, 20 * options.max_heap);
        }
    }
}

Test(flag_sizes, every_mixture_is_sound_or_refused)
{
    static const char *const sizes[] = {nullptr, "64k", "1m",  "2m", "2047k",
                                        "7m",    "17m", "64m", "8t", "0xffffffffffffffff"};
    static const char *const names[] = {"-Xmx", "-Xms", "-XX:NewSize=", "-XX:MaxNewSize="};
    static const char *const ratios[] = {"", "-XX:NewRatio=1 -XX:SurvivorRatio=1",
                                         "-XX:NewRatio=1g"};
    size_t sound = 0, mixtures = COUNT_OF(ratios);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        mixtures *= COUNT_OF(sizes);

    for (size_t mixture = 0; mixture < mixtures; mixture++) {
        char flags[200], *end = flags;
        size_t digits = mixture;
        for (size_t i = 0; i < COUNT_OF(names); i++, digits /= COUNT_OF(sizes)) {
            if (sizes[digits % COUNT_OF(sizes)])
                end += sprintf(end, "%s%s ", names[i], sizes[digits % COUNT_OF(sizes)]);
        }
        stpcpy(end, ratios[digits]);
        heap_options options;
        tn_config config = {.flags = flags, .ignore_environment = true};
        if (!options_read_for(&options, &config, MOCK_MACHINE, true, nullptr))
            continue;
        if (broken_promise(&options))
            cr_assert_fail("%s: not so: %s", flags, broken_promise(&options));
        sound++;
    }
    cr_assert_gt(sound, mixtures / 4);
}

Test(flag_sizes, shaping_young_selects_the_fixed_policy)
{
    static const char *const shaping[] = {"-Xmn4m",
                                          "-XX:NewSize=4m",
                                          "-XX:MaxNewSize=4m",
                                          "-XX:NewRatio=2",
                                          "-XX:SurvivorRatio=8",
                                          "-XX:MaxTenuringThreshold=15",
                                          "-XX:TargetSurvivorRatio=50",
                                          "-XX:PretenureSizeThreshold=1m",
                                          "-XX:-UseAdaptiveSizePolicy",
                                          "-Xmn4m -XX:+UseAdaptiveSizePolicy"};
    for (size_t i = 0; i < COUNT_OF(shaping); i++)
        cr_expect_not(accepted(shaping[i]).adaptive, "%s", shaping[i]);
    cr_assert(accepted("-Xms8m -Xmx64m -XX:MinHeapFreeRatio=10 -XX:MaxGCPauseMillis=1").adaptive);
}

Test(flag_sizes, a_conflict_names_both_sides)
{
    refused("-Xms1.5g -XX:MaxHeapSize=1g", "-Xms1.5g is more than -XX:MaxHeapSize=1g");
    refused("-XX:MinHeapFreeRatio=75", "=75 is more than the default MaxHeapFreeRatio of 70");
    refused("-Xmx4m -XX:SurvivorRatio=65", "=65 is more than the 64 that -Xmx4m allows");
    refused("-Xmx4m -XX:TLABSize=5m", "-XX:TLABSize=5m is more than -Xmx4m");
}

Test(flag_sizes, workers_follow_the_cpus)
{
    machine_limits machine = MOCK_MACHINE;
    cr_assert_eq(accepted("").workers, machine.cpus);
    cr_assert_eq(accepted("-XX:ParallelGCThreads=0").workers, machine.cpus);
    cr_assert_eq(accepted("-XX:+UseSerialGC").workers, 1);
    cr_assert_eq(accepted("-XX:ParallelGCThreads=16 -XX:+UseSerialGC").workers, 16);
    machine.cpus = 384;
    cr_assert_eq(accepted_on(machine, "").workers, 256);
}

Test(flag_sizes, stress_implies_verifying)
{
    cr_assert(accepted("").stress_interval == 0 && !accepted("").verify_before);
    cr_assert_eq(accepted("-XX:+StressGC").stress_interval, 100);
    cr_assert_eq(accepted("-XX:StressInterval=7").stress_interval, 7);
    cr_assert(accepted("-XX:StressInterval=7").verify_before);
    cr_assert_not(accepted("-XX:-VerifyBeforeGC -XX:+StressGC").verify_before);
    cr_assert_eq(accepted("-XX:StressInterval=7 -XX:-StressGC").stress_interval, 0);
}

Test(flag_sizes, limits_outside_the_heap)
{
    cr_assert_eq(accepted("").max_metaspace, SIZE_MAX);
    cr_assert_eq(accepted("").metaspace_size, 21 * MIB);
    cr_assert_eq(accepted("-XX:MaxMetaspaceSize=1m").metaspace_size, MIB);
    cr_assert_eq(accepted("-Xmx32m").max_direct, 32 * MIB);
    cr_assert_eq(accepted("-XX:MaxDirectMemorySize=0").max_direct, 0);
}
