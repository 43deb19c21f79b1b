/* What follows an out-of-memory error, if flags ask for more than the error. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/out_of_memory.h"
#include "runtime/process.h"

enum { OUT_OF_MEMORY_STATUS = 3 };

void heap_report_out_of_memory(tn_thread *thread)
{
    tn_error error = thread->error;
    NOTIFY_LISTENERS(&thread->heap->plan, out_of_memory, thread);
    thread->error = error;
    heap_exit_if_asked(thread);
}

void heap_exit_if_asked(const tn_thread *thread)
{
    if (thread->heap->options.exit_on_out_of_memory) {
        (void)printf("Terminating due to java.lang.OutOfMemoryError: %s\n", thread->error.message);
        (void)fflush(stdout);
        process_exiting();
        _Exit(OUT_OF_MEMORY_STATUS);
    }
}
