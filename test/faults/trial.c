#include "trial.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYSTANDERS = 200 };

/* Rooted nodes, and the runtime's own weak table of them. */
static void **bystanders;
static void *weak_table[BYSTANDERS];
static char trial_name[128];

const char *text_of(const char *path)
{
    static char text[MIB];
    injector_pause();
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

/* Each slot is reported twice, which needs memory or else the twin. */
static void sweep_weak_table(tn_visitor *visitor, void *user)
{
    (void)user;
    for (size_t i = 0; i < 2 * BYSTANDERS; i++)
        if (!tn_survives(visitor, &weak_table[i % BYSTANDERS]))
            weak_table[i % BYSTANDERS] = NULL;
}

static void open_heap_for(const scenario *story)
{
    memset(weak_table, 0, sizeof weak_table);
    open_heap_with((tn_config){.flags = story->flags,
                               .scan_stacks = story->scan_stacks,
                               .concurrent_marking = story->concurrent_marking,
                               .encoding = {.tag_mask = 1, .address_mask = ~(uint64_t)1},
                               .sweep_weak = sweep_weak_table});
    bystanders = keep_nodes(BYSTANDERS);
    memcpy(weak_table, as_refs(*bystanders)->at, sizeof weak_table);
}

static void check_heap(void)
{
    cr_assert(tn_heap_verify(self), "%s, %s: %s", trial_name, first_failure(),
              tn_last_error(self)->message);
    cr_assert(count_nodes(*bystanders) == BYSTANDERS &&
                  memcmp(weak_table, as_refs(*bystanders)->at, sizeof weak_table) == 0,
              "%s, %s: a bystander is lost", trial_name, first_failure());
}

void collect_and_check(void)
{
    uint64_t before = collection_count();
    collect_young();
    collect_full();
    cr_assert_geq(collection_count(), before + 2, "%s, %s: no collection", trial_name,
                  first_failure());
    check_heap();
}

void assert_explained(const tn_error *error, const char *call)
{
    bool lacks = error->status == TN_OUT_OF_MEMORY || error->status == TN_IO_ERROR ||
                 (error->status == TN_BAD_FLAG && strstr(error->message, "cannot "));
    cr_assert(failure_count() > 0 && lacks && error->message[0], "%s, %s: %s gave %d, \"%s\"",
              trial_name, first_failure(), call, (int)error->status, error->message);
}

void recover_from(const char *call)
{
    assert_explained(tn_last_error(self), call);
    tn_class_define(self, NULL); /* So that the next failure cannot pass with this one's error. */
    collect_and_check();
    injector_pause();
}

/* Says whether anything failed. */
static bool run_trial(const scenario *story, size_t first, persistence how_long)
{
    snprintf(trial_name, sizeof trial_name, "failing call %zu %s", first,
             how_long == FAIL_ONCE ? "alone" : "and all later ones");
    holdings before = current_holdings();
    if (story->flags)
        open_heap_for(story);
    injector_arm(first, how_long);
    story->run();
    if (story->flags)
        check_heap();
    close_heap();
    injector_pause();
    holdings after = current_holdings();
    cr_assert(memcmp(&before, &after, sizeof after) == 0,
              "%s, %s: leaked %td blocks, %td mapped bytes, %td threads and %td descriptors",
              trial_name, first_failure(), after.blocks - before.blocks,
              after.mapped_bytes - before.mapped_bytes, after.threads - before.threads,
              after.descriptors - before.descriptors);
    if (story->afterwards)
        story->afterwards();
    return failure_count() > 0;
}

void fail_each_call(scenario story)
{
    size_t trials = 0;
    void *frame = NULL;
    unw_backtrace(&frame, 1); /* libunwind opens a pipe on first use, and keeps it. */
    for (persistence how_long = 0; how_long < PERSISTENCES; how_long++)
        for (size_t first = 0; run_trial(&story, first, how_long); first++)
            trials++;
    cr_log_info("%zu trials", trials);

    char *names = strdup(story.must_fail);
    for (char *rest = names, *name; (name = strsep(&rest, " "));)
        cr_expect(has_ever_failed(name), "the scenario never reached %s", name);
    free(names);
}
