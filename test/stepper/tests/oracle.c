/* Each program in oracle/ must print what java printed, and exit as it did: in both reference
 * modes, with and without stress. Comments at the head of a program give its settings. */
#include "run.h"

#include <criterion/parameterized.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#define PROGRAMS "test/stepper/tests/oracle/"

typedef struct {
    char name[64];
} program;

TestSuite(oracle, .timeout = TIMEOUT);

ParameterizedTestParameters(oracle, prints_what_java_prints)
{
    static program programs[100];
    glob_t found;
    size_t count = 0;
    glob(PROGRAMS "*.java", 0, NULL, &found);
    for (; count < found.gl_pathc && count < sizeof programs / sizeof *programs; count++)
        sscanf(found.gl_pathv[count], PROGRAMS "%63[^.]", programs[count].name);
    globfree(&found);
    return cr_make_param_array(program, programs, count ? count : 1); /* to fail if there is none */
}

static char *setting(const program *p, const char *name, const char *otherwise)
{
    const char *found = run("sed -n 's|^// %s: ||p' " PROGRAMS "%s.java", name, p->name);
    return strcmp(found, "exit 0\n") == 0 ? strdup(otherwise)
                                          : strndup(found, strcspn(found, "\n"));
}

ParameterizedTest(program *p, oracle, prints_what_java_prints)
{
    char *flags = setting(p, "flags", "");
    char *interval = setting(p, "stress interval", "10");
    char *expected = strdup(run("cat " BUILD_DIR "/stepper/expected/%s.txt", p->name));
    expected[strlen(expected) - strlen("exit 0\n")] = '\0'; /* that of cat */

    for (int variant = 0; variant < 4; variant++) {
        const char *mode = variant & 1 ? "-XX:+UseHandles" : "";
        const char *stress = variant & 2 ? "-XX:+StressGC -XX:StressInterval=" : "";
        const char *actual = run(STEP "%s %s %s%s %s 2>" BUILD_DIR "/stepper/%s.errors", flags,
                                 mode, stress, *stress ? interval : "", p->name, p->name);
        cr_expect_str_eq(actual, expected, "%s %s %s printed:\n%s", p->name, mode, stress, actual);
    }
    free(flags);
    free(interval);
    free(expected);
}
