/* tenure-bench and bench-compare, run as a user would run them. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <tenure/base.h>
#include <unistd.h>

#include "../../bench/compare/child.h"
#include "../../bench/harness/recorder.h"

enum { WORKLOAD_COUNT = 24, INTERPRETER_WORKLOAD_COUNT = 6, OUTPUT_BYTES = 32768 };

TestSuite(bench, .timeout = 240);

static command_line command(const char *program, const char *arguments)
{
    command_line line = {0};
    add_sibling(&line, program);
    add_words(&line, arguments);
    return line;
}

static json_t *run_for_results(command_line line)
{
    char reason[REASON_BYTES];
    json_t *results = run_for_json(&line, reason);
    cr_assert_not_null(results, "%s", reason);
    return results;
}

static const char *get_string(const json_t *result, const char *key)
{
    return json_string_value(json_object_get(result, key));
}

static double get_number(const json_t *result, const char *key)
{
    cr_assert(json_is_number(json_object_get(result, key)), "no %s", key);
    return json_number_value(json_object_get(result, key));
}

/* Returns all that was printed. */
static const char *expect_output(command_line line, int status, const char *text)
{
    FILE *output = tmpfile();
    cr_assert_not_null(output);
    int actual = run_child(&line, NULL, output, output);
    static char printed[OUTPUT_BYTES];
    memset(printed, 0, sizeof printed);
    rewind_stream(output);
    cr_assert_gt(fread(printed, 1, sizeof printed - 1, output), 0);
    fclose(output);
    cr_expect_eq(actual, status, "status %d after: %s", actual, printed);
    cr_expect_not_null(strstr(printed, text), "no '%s' in: %s", text, printed);
    return printed;
}

static const json_t *find_result(const json_t *results, const char *name)
{
    for (size_t i = 0; i < json_array_size(results); i++)
        if (strcmp(get_string(json_array_get(results, i), "workload"), name) == 0)
            return json_array_get(results, i);
    cr_assert_fail("no result for %s", name);
    return nullptr;
}

/* Also expects every workload to pause. Returns the number of full collections. */
static double expect_same_checksums(json_t *actual, json_t *expected, size_t workload_count)
{
    cr_assert_eq(json_array_size(actual), workload_count);
    double full_count = 0;
    for (size_t i = 0; i < workload_count; i++) {
        const json_t *result = json_array_get(actual, i);
        const char *name = get_string(result, "workload");
        cr_expect_str_eq(get_string(result, "checksum"),
                         get_string(find_result(expected, name), "checksum"), "%s", name);
        full_count += get_number(result, "full_collections");
        cr_expect_gt(get_number(result, "young_collections") +
                         get_number(result, "full_collections") +
                         get_number(result, "cycle_pauses"),
                     0, "%s never collected", name);
    }
    json_decref(expected);
    json_decref(actual);
    return full_count;
}

/* The heap is so small that every workload collects. */
static void expect_boehms_checksums(const char *flags, size_t workload_count)
{
    json_t *expected =
        run_for_results(command("bench-boehm", "--json --scale 0.02 --threads 3 all"));
    command_line line = command("tenure-bench", "--json --scale 0.02 --threads 3 all -Xmx6m");
    add_words(&line, flags);
    expect_same_checksums(run_for_results(line), expected, workload_count);
}

Test(bench, direct_references_give_boehms_checksums)
{
    expect_boehms_checksums("", WORKLOAD_COUNT);
    expect_boehms_checksums("-Xmn512k", WORKLOAD_COUNT);
}

Test(bench, concurrent_marking_gives_boehms_checksums)
{
    expect_boehms_checksums("--concurrent", WORKLOAD_COUNT);
}

Test(bench, handles_give_boehms_checksums)
{
    expect_boehms_checksums("-XX:+UseHandles", WORKLOAD_COUNT);
}

Test(bench, scanned_stacks_give_boehms_checksums)
{
    expect_boehms_checksums("--variant scanned", WORKLOAD_COUNT);
}

Test(bench, compressed_references_give_boehms_checksums)
{
    expect_boehms_checksums("--variant compressed --concurrent", WORKLOAD_COUNT);
}

Test(bench, tagged_values_give_boehms_checksums)
{
    expect_boehms_checksums("--variant tagged", WORKLOAD_COUNT - INTERPRETER_WORKLOAD_COUNT);
}

Test(bench, the_handwritten_collector_gives_boehms_checksums)
{
    const char *arguments = "--json --scale 0.3 --heap-factor 1 interpreter";
    double full_count = expect_same_checksums(
        run_for_results(command("bench-handwritten", arguments)),
        run_for_results(command("bench-boehm", arguments)), INTERPRETER_WORKLOAD_COUNT);
    cr_expect_gt(full_count, 0);
}

Test(bench, latency_options_set_the_request_count_and_the_live_data)
{
    json_t *results = run_for_results(
        command("tenure-bench", "--json --rate 4000 --duration 0.25 --live 3 latency"));
    cr_assert_eq(json_array_size(results), 3);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        cr_expect_eq(get_number(result, "requests"), 1000);
        cr_expect_float_eq(get_number(result, "live_bytes"), 3 << 20, 4096);
        cr_expect_leq(get_number(result, "latency_p50_ms"),
                      get_number(result, "latency_p99_99_ms"));
    }
    json_decref(results);
}

Test(bench, heap_flags_take_every_documented_spelling)
{
    expect_output(command("tenure-bench", "--scale 0.1 -Xmx 16m -verbose:gc fifo"), 0, "Pause ");
    json_t *direct = run_for_results(command("tenure-bench", "--list --json fifo"));
    json_t *handles =
        run_for_results(command("tenure-bench", "--list --json -XX:UseHandles=true fifo"));
    cr_expect_gt(get_number(json_array_get(handles, 0), "live_bytes"),
                 get_number(json_array_get(direct, 0), "live_bytes"));
    json_decref(direct);
    json_decref(handles);
    expect_output(command("tenure-bench", "--version"), 0, "tenure-bench " TN_VERSION);
    expect_output(command("bench-boehm", "-Xmx16m"), 2, "takes no heap flags");
}

Test(bench, a_smaller_maximum_heap_overrides_the_heap_factor)
{
    json_t *results = run_for_results(
        command("tenure-bench", "--json --scale 0.01 --heap-factor 3 -Xmx16m fifo"));
    cr_expect_eq(get_number(json_array_get(results, 0), "heap_bytes"), 16 << 20);
    json_decref(results);
    expect_output(command("tenure-bench", "--scale 0.01 --heap-factor 3 -Xms1g fifo"), 2,
                  "--heap-factor sets -Xmx32m");
}

static command_line comparison(const char *collectors, const char *arguments)
{
    command_line line = command("bench-compare", "--scale 0.002 --rounds 1 --java-flags=");
    add_word(&line, "--collectors=%s", collectors);
    add_words(&line, arguments);
    return line;
}

/* bench-compare fails if a checksum differs, and marks a ratio that leaves a workload out. */
Test(bench, java_twins_and_malloc_give_the_same_checksums)
{
    const char *printed = expect_output(comparison("tenure,g1,malloc", "--workloads all"), 0,
                                        "| Speed against HotSpot's fastest collector |");
    cr_expect_null(strstr(printed, "Failed runs"), "%s", printed);
    cr_expect_not_null(strstr(printed, "(8 of 9)"), "malloc cannot run the graph: %s", printed);
}

Test(bench, a_baseline_gets_a_column_and_both_charts_are_drawn)
{
    char directory[] = P_tmpdir "/tenure-charts-XXXXXX";
    cr_assert_not_null(mkdtemp(directory));
    command_line line = comparison("tenure,boehm-incremental", "");
    add_word(&line, "--workloads=fifo,key-value");
    add_word(&line, "--charts=%s", directory);
    add_word(&line, "--baseline");
    add_sibling(&line, "tenure-bench");
    const char *printed = expect_output(line, 0, "| Speed against the baseline |");
    cr_expect_not_null(strstr(printed, "| Boehm, incremental | 1 |"), "%s", printed);
    cr_expect_null(strstr(printed, "Failed runs"), "%s", printed);
    cr_assert_eq(chdir(directory), 0);
    cr_expect_eq(unlink("throughput.svg"), 0);
    cr_expect_eq(unlink("latency.svg"), 0);
    cr_expect_eq(rmdir(directory), 0);
}

Test(bench, contiguous_events_are_one_pause)
{
    record_pause(1000000, 2000000, PAUSE_YOUNG);
    record_pause(3000000, 1000000, PAUSE_CYCLE);
    record_pause(9000000, 1000000, PAUSE_CYCLE);
    recording recorded = finish_recording();
    cr_expect_eq(recorded.pauses.count, 2);
    cr_expect_eq(recorded.pause_counts[PAUSE_CYCLE], 2);
    cr_expect_float_eq(recorded.pauses.percentile_ms[P100], 3, 1e-9);
}

Test(bench, a_peer_that_fails_is_shown)
{
    expect_output(comparison("tenure,g1", "--workloads fifo --java false"), 0,
                  "- G1 on fifo, scenario throughput: `exit status 1");
}

Test(bench, heap_factor_multiplies_the_live_data)
{
    json_t *plans =
        run_for_results(command("tenure-bench", "--list --json --heap-factor 2.5 fifo"));
    const json_t *plan = json_array_get(plans, 0);
    cr_expect_float_eq(get_number(plan, "heap_bytes"), 2.5 * get_number(plan, "live_bytes"),
                       2 << 20);
    json_decref(plans);
}

Test(bench, usage_errors_name_their_cause)
{
    expect_output(command("tenure-bench", "fifi"), 2, "no workload or group 'fifi'");
    expect_output(command("tenure-bench", "--scale 0"), 2, "--scale takes a number");
    expect_output(command("tenure-bench", "--threads 1.5"), 2, "whole number");
    expect_output(command("tenure-bench", "-XX:+NoSuchFlag"), 2, "NoSuchFlag");
    expect_output(command("tenure-bench", "-Xmx4m fifo"), 1, "heap");
    expect_output(command("bench-compare", "--collectors cms"), 2, "no collector 'cms'");
    expect_output(command("bench-compare", "--workloads fifi"), 2, "no workload or group 'fifi'");
}
