/* The command itself: its arguments, --trace and --step. */
#include "run.h"

#include <string.h>

TestSuite(stepping, .timeout = TIMEOUT);

Test(stepping, help_goes_to_standard_output)
{
    assert_says(run(STEPPER " --help"), "Usage: tenure-step", "-XX:+UseHandles", "exit 0");
    assert_says(run(STEPPER " --help-flags"), "-Xmx", "exit 0");
}

Test(stepping, a_copy_runs_anywhere_and_passes_arguments_on)
{
    cr_assert_str_eq(run("d=$(mktemp -d); cp " STEPPER " " CLASSES "/Point.class $d; cd $d; "
                         "./tenure-step -Xss64K Point -Xmx 'two words' '' é😀; rm -r $d"),
                     "-Xmx\ntwo words\n\né😀\nexit 0\n");
}

Test(stepping, trace_shows_each_instruction_with_its_slots)
{
    const char *trace = run(STEP "--trace Point hi 2>&1");
    assert_says(trace, "Point.main 0: new Point | locals [java.lang.String[], -, -, -, -] stack []",
                "java.lang.Object.hashCode (native) | locals [Point] stack []",
                "Point.widen 3: ladd | locals [0] stack [0L, ^, 1L, ^]", "if_icmpge 59",
                "stack [java.io.PrintStream, \"hi\"]\nhi\n", "iinc 3 by 1", "exit 0");
    cr_assert_null(strstr(trace, "StringBuilder"));
    assert_says(run(STEP "--trace --library Point hi 2>&1"), "java.lang.StringBuilder.append 0:");
}

Test(stepping, an_object_can_be_watched_as_it_ages)
{
    for (int handles = 0; handles < 2; handles++)
        assert_says(run("printf 'step 7\\nobject origin\\nyoung\\no origin\\nfull\\no origin\\n"
                        "o origin.next\\no l0.0\\no s5\\nquit\\n' | " STEP
                        "-Xms20m -Xmx20m -Xmn10m -XX:%cUseHandles --step Point hi 2>&1",
                        handles ? '+' : '-'),
                    "Point.main 10: getstatic", "Point: 24 bytes in Eden",
                    handles ? "by way of the handle" : "", "0        8  header 0x", "age 0",
                    " 8        8  next = null", "16        4  x = 0", "20        1  flag = 0",
                    "21        3  padding", "Eden [", "0K of 8192K", "S0", "S1", "old", "of 10240K",
                    "24 bytes in S", "age 1", "24 bytes in old", "null\n",
                    "java.lang.String: 32 bytes", "'s5' names no reference", "(step) exit 0");
}

Test(stepping, next_passes_over_a_call_and_step_enters_it)
{
    const char *session =
        run("printf 'n\\nn\\nn\\ns 7\\n\\r\\nWHERE\\ns x\\n?\\n' | " STEP "--step Point hi 2>&1");
    assert_says(session, "Point.main 4: invokespecial", "Point.main 7:", "Point.widen 0:",
                "Point.widen(Point.java:9) pc 0, returns to pc 24",
                "Point.main(Point.java:13) pc 21", "'x' is not a number of steps",
                "continue   run to the end", "hi\n", "exit 0");
    cr_assert_null(strstr(session, "Point.<init> 0:"));
}

Test(stepping, heap_flags_take_every_documented_form)
{
    assert_says(run(STEP "-Xmx 64m -Xss 0.5m -verbose:gc -Xlog:gc+init -XX:UseHandles=true Point"),
                "Using Serial", "Heap Max Capacity: 64M", "References: Handles", "exit 0");
}

Test(stepping, an_allocation_profile_has_java_frames)
{
    assert_says(run("d=$(mktemp -d); " STEP "-XX:AllocationProfilePath=$d/p "
                    "-XX:AllocationSampleInterval=1 Point; PPROF_TMPDIR=$d go tool pprof -top "
                    "-lines -nodefraction=0 $d/p; rm -r $d"),
                "Point.main Point.java:");
}
