#include "gc/worker_pool.h"

#include "os/native.h"
#include "os/pages.h"

constexpr unsigned JOB_OPEN = 1U << 31;

bool worker_pool_init(worker_pool *pool, unsigned size, size_t huge_page_size)
{
    pool->size = size;
    pool->huge_page_size = huge_page_size;
    cpu_mask_read(&pool->affinity);
    pool->threads = native_alloc_zeroed(size * sizeof *pool->threads);
    return pool->threads != nullptr;
}

/* Order [job]: entering acquires the job from the store that opened it; leaving releases the
 * worker's work to worker_pool_end_job(). */
static bool try_join_job(worker_pool *pool)
{
    unsigned job_state = atomic_load(&pool->job_state);
    while (job_state & JOB_OPEN)
        if (atomic_compare_exchange_weak(&pool->job_state, &job_state, job_state + 1))
            return true;
    return false;
}

static void *run_worker_thread(void *context)
{
    worker_pool *pool = context;
    unsigned worker = atomic_fetch_add(&pool->last_worker_id, 1) + 1;
    set_thread_name("tenure-gc");
    for (;;) {
        uint32_t seen = atomic_load(&pool->wakeup.value);
        if (try_join_job(pool)) {
            if (!pool->job)
                return nullptr;
            atomic_fetch_add(&pool->joined_count, 1);
            pool->job(pool->context, worker);
            atomic_fetch_sub(&pool->job_state, 1);
        }
        char *page = atomic_exchange(&pool->prefault_page, nullptr);
        if (page)
            pages_touch(page, pool->huge_page_size);
        event_count_wait(&pool->wakeup, seen);
    }
}

static void start_threads(worker_pool *pool)
{
    while (pool->started + 1 < pool->size &&
           start_internal_thread(&pool->threads[pool->started], &pool->affinity, run_worker_thread,
                                 pool))
        pool->started++;
}

static void publish_job(worker_pool *pool, worker_job *job, void *context)
{
    pool->job = job;
    pool->context = context;
    atomic_store(&pool->joined_count, 0);
    atomic_store(&pool->job_state, JOB_OPEN);
    event_count_advance(&pool->wakeup);
}

void worker_pool_begin_job(worker_pool *pool, worker_job *job, void *context)
{
    publish_job(pool, job, context);
    if (pool->started + 1 < pool->size)
        start_threads(pool);
}

void worker_pool_prefault(worker_pool *pool, char *huge_page)
{
    atomic_store(&pool->prefault_page, huge_page);
    event_count_advance_one(&pool->wakeup);
    if (pool->started == 0)
        start_threads(pool);
}

void worker_pool_end_job(worker_pool *pool)
{
    atomic_fetch_and(&pool->job_state, ~JOB_OPEN);
    for (unsigned steps = 0; atomic_load(&pool->job_state) != 0;)
        back_off(&steps);
    pool->max_joined = MAX(pool->max_joined, atomic_load(&pool->joined_count));
}

void worker_pool_free(worker_pool *pool)
{
    publish_job(pool, nullptr, nullptr);
    for (unsigned i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], nullptr);
    native_free(pool->threads);
}

void worker_pool_reset_after_fork(worker_pool *pool)
{
    *pool = (worker_pool){.threads = pool->threads,
                          .size = pool->size,
                          .huge_page_size = pool->huge_page_size,
                          .affinity = pool->affinity};
}

typedef struct {
    worker_task *task;
    void *context;
    size_t count, stride;
    _Atomic size_t next;
} parallel_loop;

static void run_task_batches(void *context, unsigned worker)
{
    (void)worker;
    parallel_loop *loop = context;
    for (;;) {
        size_t index = atomic_fetch_add_explicit(&loop->next, loop->stride, memory_order_relaxed);
        if (index >= loop->count)
            return;
        for (size_t end = MIN(index + loop->stride, loop->count); index < end; index++)
            loop->task(loop->context, index);
    }
}

void worker_pool_run_tasks(worker_pool *pool, size_t count, bool is_parallel, worker_task *task,
                           void *context)
{
    constexpr size_t BATCHES_PER_WORKER = 32;
    parallel_loop loop = {task, context, count, count / pool->size / BATCHES_PER_WORKER + 1, 0};
    bool use_threads = is_parallel && pool->size > 1 && count > 1;
    if (use_threads)
        worker_pool_begin_job(pool, run_task_batches, &loop);
    run_task_batches(&loop, 0);
    if (use_threads)
        worker_pool_end_job(pool);
}
