/* The top level: `scheme FILE...` runs programs, and `scheme` alone reads from standard input.
 * The heap's flags come from TENURE_OPTIONS. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scheme.h"

static char prelude[] =
    "(define else #t)"
    "(define (not x) (eq? x #f))"
    "(define (null? x) (eq? x '()))"
    "(define (list . items) items)"
    "(define (newline) (display \"\\n\"))"
    "(define (> a b) (< b a))"
    "(define (<= a b) (not (< b a)))"
    "(define (>= a b) (not (< a b)))"
    "(define (remainder a b) (- a (* b (quotient a b))))"
    "(define (same-type-as sample) (lambda (x) (= (type-number x) (type-number sample))))"
    "(define pair? (same-type-as '(0)))"
    "(define number? (same-type-as 0))"
    "(define string? (same-type-as \"\"))"
    "(define symbol? (same-type-as 'list))"
    "(define vector? (same-type-as (make-vector 0 0)))"
    "(define procedure? (same-type-as list))"
    "(define (fold f result items)"
    "  (if (null? items) result (fold f (f (car items) result) (cdr items))))"
    "(define (length items) (fold (lambda (item n) (+ n 1)) 0 items))"
    "(define (reverse items) (fold cons '() items))"
    "(define (append front back) (fold cons back (reverse front)))"
    "(define (map f items) (reverse (fold (lambda (item done) (cons (f item) done)) '() items)))"
    "(define (for-each f items) (fold (lambda (item last) (f item)) (if #f #f) items))";

static source input;

void fail(value culprit, const char *format, ...)
{
    fflush(stdout);
    fprintf(stderr, "%s:%u: ", input.name, input.datum_line);
    if (vm.primitive)
        fprintf(stderr, "%s: ", vm.primitive);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    if (culprit != ABSENT) {
        fputs(": ", stderr);
        print(stderr, culprit, WRITE);
    }
    putc('\n', stderr);
    longjmp(vm.on_error, 1);
}

void descend(void)
{
    if (++vm.depth > MAX_DEPTH)
        fail(ABSENT, "nested or recursing more than %d deep", MAX_DEPTH);
}

/* Returns false if `action` failed. The roots that it had made point into dead frames by then. */
static bool attempt(void (*action)(void))
{
    const tn_root_scope roots = tn_root_scope_begin(vm.thread);
    if (setjmp(vm.on_error) == 0) {
        action();
        return true;
    }
    tn_root_scope_end(&roots);
    vm.top = vm.stack;
    vm.depth = 0;
    vm.primitive = NULL;
    return false;
}

static void run_input(void)
{
    bool echo = input.file == stdin;
    for (;;) {
        if (echo && isatty(STDIN_FILENO))
            fputs("> ", stderr);
        value datum = read_datum(&input);
        if (datum == ABSENT)
            return;
        value result = eval(datum, NIL);
        if (echo && result != NOTHING) {
            print(stdout, result, WRITE);
            putc('\n', stdout);
        }
    }
}

static void run_prelude(void)
{
    define_keywords();
    define_primitives();
    run_input();
}

/* A file stops at its first error, and standard input goes on. */
static bool run(FILE *file, const char *name, void (*action)(void))
{
    bool passed = file != NULL;
    input = (source){file, name, 1, 1};
    while (file && !attempt(action)) {
        passed = false;
        if (file != stdin)
            break;
    }
    if (!file || ferror(file)) {
        fprintf(stderr, "scheme: %s: %s\n", name, strerror(errno));
        passed = false;
    }
    if (file)
        fclose(file);
    return passed;
}

int main(int argc, char **argv)
{
    tn_error error;
    bool passed = open_heap(&error);
    if (!passed)
        fprintf(stderr, "scheme: %s\n", error.message);
    passed = passed && run(fmemopen(prelude, strlen(prelude), "r"), "prelude", run_prelude);
    if (passed && argc == 1)
        passed = run(stdin, "stdin", run_input);
    for (int i = 1; passed && i < argc; i++)
        passed = run(fopen(argv[i], "r"), argv[i], run_input);
    close_heap();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
