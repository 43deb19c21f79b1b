#include "workload.h"

#define LIST_WORKLOAD(name) &VARIANT(name),

const workload *const VARIANT(catalog)[] = {EACH_WORKLOAD(LIST_WORKLOAD) NULL};
