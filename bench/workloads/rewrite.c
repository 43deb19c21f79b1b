/* An interpreter's heap of old objects whose fields are overwritten at a high rate: with a new
 * boxed number, mostly in a small set that drifts, and with other old objects. */
#include "workload.h"

enum {
    ACCOUNTS = 600000,
    STEPS = 8000000,
    HOT_SET_DIVISOR = 256,
    DRIFT_STEPS = 64,
    RANDOM_ACCESS_EVERY = 16
};

typedef struct {
    ref_field balance, partner;
} account;

typedef struct {
    uint64_t number;
} box;

SHAPE(account, 2, NO_ELEMENTS);
SHAPE(box, 0, NO_ELEMENTS);
SHAPE(ref_array, 0, REF_ELEMENTS);

ALWAYS_INLINE uint64_t get_balance(ref holder)
{
    return AS(box, LOAD(account, holder, balance))->number;
}

static ref open_accounts(mutator *m, size_t count)
{
    ref all = NEW_ARRAY(m, ref_array, count);
    ref balance = NULL;
    ROOT(m, all);
    ROOT(m, balance);
    for (size_t i = 0; i < count; i++) {
        balance = CONSTRUCT(m, box, i);
        ref opened = NEW(m, account);
        *AS(account, opened) = (account){encode_ref(balance), encode_ref(opened)};
        STORE(m, ref_array, all, at[i], opened);
    }
    return all;
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &account_shape);
    define_shape(m, &box_shape);
    define_shape(m, &ref_array_shape);
    size_t count = scale_count(j, ACCOUNTS);
    size_t hot_count = count / HOT_SET_DIVISOR;
    ref all = open_accounts(m, count);
    ROOT(m, all);
    uint64_t random = 1;
    uint64_t checksum = 0;
    size_t previous = 0;
    for (size_t step = scale_count(j, STEPS); step > 0; step--) {
        size_t index = step % RANDOM_ACCESS_EVERY
                           ? step / DRIFT_STEPS + next_random_below(&random, hot_count)
                           : next_random_below(&random, count);
        ref balance = CONSTRUCT(m, box, get_balance(LOAD(ref_array, all, at[index])) + step);
        const ref_field *accounts = AS(ref_array, all)->at;
        ref holder = decode_ref(accounts[index]);
        checksum = mix_checksum(checksum, get_balance(LOAD(account, holder, partner)));
        release(LOAD(account, holder, balance));
        STORE(m, account, holder, balance, balance);
        STORE(m, account, holder, partner, decode_ref(accounts[previous]));
        previous = index;
    }
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    size_t count = scale_count(j, ACCOUNTS);
    return get_footprint(&ref_array_shape, count) +
           count * (get_footprint(&account_shape, 0) + get_footprint(&box_shape, 0));
}

const workload VARIANT(rewrite) = {"rewrite", "held-out", "old objects overwritten at a high rate",
                                   get_live_bytes, .run = run};
