/* Runs the model on one seed after another, and reports ten times on the way. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "model/model.h"
#include "support/process.h"

enum { REPORTS = 10 };

static size_t number_from(const char *text)
{
    char *end;
    size_t number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end) {
        fprintf(stderr, "soak: '%s' is not a whole number\n", text);
        exit(2);
    }
    return number;
}

static void print_totals(const model_totals *totals)
{
    const uint64_t *steps = totals->cycle_steps;
    printf(
        "Of the collections, %zu were parallel, %zu failed to promote and %zu tenured in place.\n",
        totals->parallel, totals->failed_promotions, totals->tenured_in_place);
    printf("Cycles: %zu started, %zu were abandoned, %zu ended in a full collection and %zu "
           "finished (%zu concurrent, %zu with several mutators, %zu with fibers).\n",
           steps[TN_CYCLE_START], steps[TN_CYCLE_ABANDON], totals->full_in_cycle,
           steps[TN_CYCLE_FINISH], totals->concurrent_cycles, totals->multithreaded_cycles,
           totals->fiber_cycles);
    printf("During marking: %zu slices, %zu young collections and %zu steps. During reclaiming: "
           "%zu steps.\n",
           steps[TN_CYCLE_MARK], totals->young_while_marking, totals->steps_while_marking,
           totals->steps_while_reclaiming);
    printf("Of the objects compared, %zu had been evacuated and %zu were in mixed regions.\n",
           totals->evacuated, totals->mixed);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: soak SECONDS FIRST_SEED STEPS\nWith 0 seconds it runs one seed.\n", stderr);
        return 2;
    }
    size_t seconds = number_from(argv[1]), first = number_from(argv[2]),
           steps = number_from(argv[3]);
    time_t start = time(NULL);
    model_totals totals = {0};
    printf("%8s %8s %12s %12s %16s %13s\n", "seconds", "heaps", "steps", "collections",
           "objects compared", "resident KiB");
    for (size_t runs = 1, reports = 0;; runs++) {
        run_model(first + runs - 1, steps, &totals);
        size_t elapsed = (size_t)(time(NULL) - start);
        if (elapsed * REPORTS < (reports + 1) * seconds)
            continue;
        reports++;
        malloc_trim(0); /* The model's own records should not count. */
        printf("%8zu %8zu %12zu %12zu %16zu %13zu\n", elapsed, runs, (size_t)totals.steps,
               (size_t)totals.collections, (size_t)totals.compared, resident_bytes() / 1024);
        fflush(stdout);
        if (elapsed >= seconds) {
            print_totals(&totals);
            printf("No mismatch in seeds %zu to %zu.\n", first, first + runs - 1);
            return 0;
        }
    }
}
