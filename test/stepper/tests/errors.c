/* What the stepper says about bad class files, bad command lines, and what it lacks. */
#include "run.h"

TestSuite(errors, .timeout = TIMEOUT);

Test(errors, bad_bytecode_is_named_with_its_place)
{
    assert_says(run(STEP "-XX:StressInterval=50 Malformed verbose"), "not a class file",
                "compile it with javac --release 8", "unknown constant tag 2",
                "T.hashCode()I at pc 0: control falls off the end of the code",
                "at pc 1: ireturn: expected an int, found a reference",
                "at pc 0: iload_1: expected an int, found an unset local",
                "the operand stack grows beyond max_stack", "it would split a long or a double",
                "getfield: expected an instance of T, found one of java.lang.String",
                "T may not use java.lang.Class.handle", "exit 0");
}

Test(errors, unsafe_checks_each_access)
{
    assert_says(run(STEP "DirectMemory misuse"),
                "\nIndexOutOfBoundsException\nIndexOutOfBoundsException\nIllegalArgumentException"
                "\nIndexOutOfBoundsException\nIndexOutOfBoundsException\nexit 0");
}

Test(errors, what_is_lacking_is_named)
{
    static const char *const cases[][2] = {
        {"lambda", "the stepper has no invokedynamic"},
        {"class", "java/util/HashMap (not in the stepper's class library)"},
        {"method", "NoSuchMethodError: java.lang.String.format"},
        {"nesting", "StackOverflowError: class loading or initialisation nests over 250 deep"},
        {"ancestors", "at most 256 ancestors"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_says(run(STEP "Lacking %s 2>&1", cases[i][0]), cases[i][1], "\tat ", "exit 1");
}

Test(errors, an_uncaught_exception_shows_its_place_and_cause)
{
    assert_says(run(STEP "Exceptions 2>&1"),
                "Exception in thread \"main\" java.lang.IllegalArgumentException: uncaught\n"
                "\tat Exceptions.main(Exceptions.java:",
                "Caused by: java.lang.Error: cause", "exit 1");
}

/* The limit needs five full collections. MaxHeapFreeRatio stops slow ones doubling the heap. */
Test(errors, the_overhead_limit_has_its_own_message)
{
    assert_says(run(STEP "-Xms2m -Xmx256m -XX:MinHeapFreeRatio=1 -XX:MaxHeapFreeRatio=1 "
                         "-XX:GCTimeLimit=0 -XX:GCHeapFreeLimit=100 -XX:MaxGCPauseMillis=0 "
                         "Scenario 60x keep 1024 2>&1"),
                "OutOfMemoryError: GC overhead limit exceeded\n\tat Scenario.obey", "exit 1");
}

Test(errors, a_bad_command_line_is_explained)
{
    static const char *const cases[][2] = {
        {"", "name a class to run"},
        {"-cp", "-cp needs a directory"},
        {"-Xss1 Point", "from 16k to 1g"},
        {"-Xss99999999999999999999g Point", "overflows"},
        {"-Xss1.5q Point", "-Xss1.5q: expected a size"},
        {"-server Point", "-XX:+IgnoreUnrecognizedVMOptions"},
        {"-XX:SurviorRatio=8 Point", "SurvivorRatio"},
        {"'-Xmx1\"g' Point", "-Xmx1\"g"},
        {"-jar app.jar", "jar files are not supported"},
        {"Absent", "could not find the main class Absent"},
        {"../classes/Point", "could not find the main class"},
        {"Point.class", "Point.class is a file"},
        {"ClassFile", "has no method static void main"},
        {"-XX:MaxMetaspaceSize=16k Point", "cannot start: java.lang.OutOfMemoryError: Metaspace"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_says(run(STEP "%s 2>&1", cases[i][0]), "tenure-step: ", cases[i][1], "exit 1");
}

Test(errors, a_bad_file_on_the_class_path_is_named)
{
    static const char *const cases[][2] = {
        {"head -c 100 " CLASSES "/Point.class >", "/Bad.class: truncated class file"},
        {": >", "/Bad.class: truncated class file"},
        {"cp " CLASSES "/Point.class", "NoClassDefFoundError: Bad (wrong name: Point)"},
        {"truncate -s 17M", "/Bad.class: larger than the limit of 16 MiB"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_says(run("d=$(mktemp -d); %s $d/Bad.class; " STEPPER " -cp none:$d Bad 2>&1; "
                        "echo status $?; rm -r $d",
                        cases[i][0]),
                    cases[i][1], "status 1");
}
