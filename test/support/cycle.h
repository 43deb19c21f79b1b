/* Runs a marking cycle one batch at a time, so that a test can act at every point of it. */
#pragma once

#include "fixture.h"

/* Opens a heap whose cycles advance only when the test asks, and then by a few objects a batch.
 * Dead objects are overwritten. `config.flags` are added to those that do this. */
void open_stepped_heap(tn_config config);

/* The cycle starts at the next advance_cycle(). */
void request_cycle(void);

/* Does one batch. Returns false once the cycle is complete. */
bool advance_cycle(void);
void advance_cycle_to(tn_cycle_step step);

/* Completes a cycle in progress, and verifies the heap after its final pause and at its end. */
void complete_cycle(void);

/* Whether a cycle's final pause has run since request_cycle(). */
bool has_marking_finished(void);

/* A list that takes the marker several batches. `tail` is the `other` of its last node. */
void *new_chain(void *tail);

/* Removes and returns the `tail` of the latest chain. */
void *detach_tail(void);

/* How a trial goes on after the scenario's action. */
typedef enum : uint8_t {
    TRIAL_STEPS,
    TRIAL_YOUNG_COLLECTION,
    TRIAL_CONCURRENT, /* background threads mark from the start */
    TRIAL_NON_MOVING, /* stale stack words may retain any object */
    TRIAL_NEW_CYCLE,
    TRIAL_FULL_COLLECTION,
    TRIAL_KINDS
} trial_kind;

extern trial_kind current_trial;

typedef struct {
    tn_config config;
    void (*prepare)(void); /* before the cycle; its objects are then promoted, unless it does so */
    void (*act)(void);
    void (*check)(void); /* after the cycle */
    trial_kind last_trial;
} cycle_scenario;

/* For each kind of trial up to `last_trial`, and for each batch of the cycle, runs the scenario in
 * a new heap with its action after that batch. */
void run_at_each_step(cycle_scenario scenario);
