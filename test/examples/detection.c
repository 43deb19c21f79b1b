/* Mutation testing of -XX:+StressGCALot: every root, barrier, tn_touch and declared slot of the
 * Scheme example is omitted in turn, and one-line scripts must expose the omission. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/process.h"
#include "support/shell.h"

TestSuite(detection, .timeout = 300);

/* Tests of the language, as its author would write them: none forces a collection. */
static const struct {
    const char *source, *output;
} scripts[] = {
    {"(define p (cons 1 2)) (set-car! p (list 3)) (set-cdr! p (list 4)) p", "((3) 4)\n"},
    {"(define v (make-vector 2 (list 1))) (vector-set! v 1 (list 2)) v", "#((1) (2))\n"},
    {"(define v (make-vector 2 0)) (begin (vector-set! v 0 (list 1)) (vector-reverse! v)) v",
     "#(0 (1))\n"},
    {"(define p (list 1)) (set-car! p (cons 2 3)) (set-cdr! p (cons 4 5)) p", "((2 . 3) 4 . 5)\n"},
    {"(define v (make-vector 2 0)) (begin (vector-set! v 1 (cons 1 2)) (vector-reverse! v)) v",
     "#((1 . 2) 0)\n"},
    {"(define (f x) (lambda (y) (set! x (cons y x)) x)) (define g (f 0)) (g 1) (g 2)",
     "(1 . 0)\n(2 1 . 0)\n"},
    {"(define (f a) (let ((b (list a)) (c (list a a))) (append b c))) (f 7)", "(7 7 7)\n"},
    {"(cdr (quote (1 . (2 3))))", "(2 3)\n"},
};
constexpr size_t SCRIPT_COUNT = sizeof scripts / sizeof *scripts;

static const shell_result *run_script(size_t index, const char *flags, const char *site,
                                      const char *filter)
{
    return shell("ulimit -c 0; echo '%s' | TENURE_OPTIONS='%s' SEEDED_MISTAKE='%s' "
                 "%s/scheme-seeded 2>&1 %s",
                 scripts[index].source, flags, site, BUILD_DIR, filter);
}

static bool passes_all_scripts(const char *flags, const char *site)
{
    for (size_t i = 0; i < SCRIPT_COUNT; i++) {
        const shell_result *run = run_script(i, flags, site, "");
        if (run->status != 0 || strcmp(run->output, scripts[i].output) != 0)
            return false;
    }
    return true;
}

/* Returns the sites that the scripts reach, one on each line. */
static char *list_sites(void)
{
    char *sites = calloc(SCRIPT_COUNT, 4096);
    for (size_t i = 0; i < SCRIPT_COUNT; i++) {
        const char *line =
            run_script(i, "-XX:+StressGC", "list", "| grep '^[a-z]*:' | sort -u")->output;
        for (size_t length; *line; line += length) {
            length = strcspn(line, "\n") + 1;
            if (!memmem(sites, strlen(sites), line, length))
                strncat(sites, line, length);
        }
    }
    return sites;
}

Test(detection, the_scripts_pass_without_a_mistake)
{
    cr_assert(passes_all_scripts("-XX:+StressGCALot", ""));
}

Test(detection, one_flag_exposes_nine_in_ten_seeded_mistakes)
{
    char *sites = list_sites();
    cr_assert(strstr(sites, "root:") && strstr(sites, "barrier:") && strstr(sites, "touch:") &&
              strstr(sites, "slot:"));
    size_t stride = is_sanitized() ? 10 : 1;
    size_t site_count = 0, seeded_count = 0, caught_count = 0;
    for (char *rest = sites, *site; (site = strsep(&rest, "\n")) && *site; site_count++) {
        if (site_count % stride != 0)
            continue;
        seeded_count++;
        cr_expect(passes_all_scripts("", site), "%s is exposed even without the flag", site);
        if (passes_all_scripts("-XX:+StressGCALot", site))
            cr_log_info("%s was missed", site);
        else
            caught_count++;
    }
    cr_log_info("%zu of %zu mistakes were caught", caught_count, seeded_count);
    cr_assert_geq(site_count, 30);
    size_t max_missed_count = (site_count / 10 + stride - 1) / stride;
    cr_assert_geq(caught_count + max_missed_count, seeded_count, "%zu of %zu", caught_count,
                  seeded_count);
    free(sites);
}
