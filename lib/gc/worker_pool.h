/* The GC worker threads of one heap. They start on demand, and a job never waits for them to wake:
 * any that wakes while the job is open joins it. */
#pragma once

#include "os/base.h"
#include "os/sync.h"
#include "os/thread.h"

/* Worker 0 is the thread that opens the job. */
typedef void worker_job(void *context, unsigned worker);

typedef struct {
    pthread_t *threads;
    unsigned size;    /* workers, counting worker 0 */
    unsigned started; /* threads, which excludes worker 0 */
    _Atomic unsigned last_worker_id;
    event_count wakeup;
    _Atomic unsigned job_state;    /* count of threads in the job, plus JOB_OPEN */
    _Atomic unsigned joined_count; /* threads that have joined the job */
    unsigned max_joined;           /* over the jobs of this collection */
    worker_job *job;               /* NULL: exit */
    void *context;
    char *_Atomic prefault_page; /* a huge page for a worker to fault in */
    size_t huge_page_size;
    cpu_mask affinity; /* of the thread that created the heap, at that time */
} worker_pool;

bool worker_pool_init(worker_pool *pool, unsigned size, size_t huge_page_size);
void worker_pool_free(worker_pool *pool);

/* In the child of a fork, where the threads do not exist. */
void worker_pool_reset_after_fork(worker_pool *pool);

/* Wakes the threads. If none can be started, worker 0 runs the whole job. */
void worker_pool_begin_job(worker_pool *pool, worker_job *job, void *context);

/* Waits for the threads that joined, and acquires their writes. */
void worker_pool_end_job(worker_pool *pool);

/* Between pauses, under the heap's lock: has a worker fault in a huge page that will soon be used,
 * so that the kernel clears it on another core. */
void worker_pool_prefault(worker_pool *pool, char *huge_page);

/* Calls `task` for each index below `count`, on all workers if `is_parallel`. */
typedef void worker_task(void *context, size_t index);
void worker_pool_run_tasks(worker_pool *pool, size_t count, bool is_parallel, worker_task *task,
                           void *context);
