/* Starts the machine on a heap, runs its threads, and stops it. */
#include "vm.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

java_vm vm = {.lock = PTHREAD_MUTEX_INITIALIZER};

short_text formatted(const char *format, ...)
{
    short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

short_text dotted(const char *name)
{
    short_text result = formatted("%s", name);
    for (char *slash = result.text; (slash = strchr(slash, '/'));)
        *slash = '.';
    return result;
}

void die_with(const char *message)
{
    fprintf(stderr, "tenure-step: %s\n", message);
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

/* ---- Threads: each is a POSIX thread, attached to the heap, with a Java stack of its own ---- */

/* NULL if there is no memory. */
static java_thread *new_thread(size_t stack_size, void *object)
{
    stack_size = (stack_size < MIN_STACK_SIZE ? MIN_STACK_SIZE : stack_size) & ~(sizeof(slot) - 1);
    /* The record lies beyond the end of the stack, so that there is one block to fail or free. */
    slot *stack = mmap(NULL, stack_size + sizeof(java_thread), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED)
        return NULL;
    java_thread *thread = (java_thread *)(stack + stack_size / sizeof(slot));
    thread->object = object;
    thread->stack = stack;
    thread->frame = (java_frame *)thread - 1;
    thread->frame->top = stack;

    pthread_mutex_lock(&vm.lock);
    thread->number = vm.threads_made++;
    thread->next = vm.threads;
    vm.threads = thread;
    pthread_mutex_unlock(&vm.lock);
    return thread;
}

/* It leaves the heap before it leaves the list, so that exit_vm() cannot outrun it. */
static void free_thread(java_thread *thread)
{
    if (thread->heap)
        tn_detach(thread->heap);
    pthread_mutex_lock(&vm.lock);
    java_thread **link = &vm.threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    pthread_mutex_unlock(&vm.lock);
    munmap(thread->stack, (size_t)((char *)(thread + 1) - (char *)thread->stack));
}

static thread_local const java_thread *current_thread;

static size_t supply_frames([[maybe_unused]] tn_thread *thread, tn_frame *frames, size_t capacity,
                            [[maybe_unused]] void *user)
{
    return get_profile_frames(current_thread, frames, capacity);
}

static void attach_thread(java_thread *thread)
{
    current_thread = thread;
    thread->heap = tn_attach(vm.heap);
    if (!thread->heap)
        die("no memory to attach a thread to the heap");
}

/* Runs a method of the thread's own Thread object. */
static void call_own(java_thread *thread, void *name)
{
    slot self = (slot)thread->object;
    call_library(thread, "java/lang/Thread", name, 1, &self);
}

static void report_uncaught(java_thread *thread, void *exception)
{
    call_library(thread, "java/lang/Thread", "reportUncaught", 1, exception);
}

bool run_thread(java_thread *thread, thread_action *action, void *argument)
{
    bool succeeded = attempt(thread, action, argument);
    slot uncaught = (slot)(succeeded ? NULL : thread->exception);
    tn_root_push_value(thread->heap, &uncaught);
    if (!succeeded && !attempt(thread, report_uncaught, &uncaught)) { /* no memory, perhaps */
        void *exception = reference_in(uncaught);
        fprintf(stderr,
                "Exception in thread: %s: ", dotted(class_of(thread, exception)->name).text);
        print_string(thread, *word_at(thread, exception, THROWABLE_MESSAGE), sizeof(short_text),
                     "");
        fputc('\n', stderr);
    }
    tn_root_pop(thread->heap, 1);
    attempt(thread, call_own, (char[]){"finish"});
    return succeeded;
}

static void *thread_main(void *thread)
{
    attach_thread(thread);
    run_thread(thread, call_own, (char[]){"begin"});
    free_thread(thread);
    return NULL;
}

void start_thread(java_thread *starter, void *object, size_t stack_size)
{
    enum { C_STACK_SIZE = 8 << 20 };
    java_thread *thread = new_thread(stack_size ? stack_size : vm.options.stack_size, object);
    pthread_t id;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, C_STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool started = thread && pthread_create(&id, &attributes, thread_main, thread) == 0;
    pthread_attr_destroy(&attributes);
    if (thread && !started)
        free_thread(thread);
    if (!started)
        throw_with(starter, "OutOfMemoryError",
                   "unable to create native thread: possibly out of memory or process/resource "
                   "limits reached");
}

/* ---- The heap ---- */

static void visit_roots(tn_visitor *visitor, void *user)
{
    (void)user;
    pthread_mutex_lock(&vm.lock);
    for (java_thread *thread = vm.threads; thread; thread = thread->next) {
        tn_visit(visitor, &thread->object);
        tn_visit(visitor, &thread->exception);
        tn_visit_values(visitor, thread->stack, (size_t)(thread->frame->top - thread->stack));
    }
    pthread_mutex_unlock(&vm.lock);
    tn_visit(visitor, &vm.spare_trace);
    for (size_t i = 0; i < COUNT_OF(vm.spare_errors); i++)
        tn_visit(visitor, &vm.spare_errors[i]);
}

/* Wakes the threads that run finalizers and queue references. */
static void wake_daemons(const tn_event *event, void *user)
{
    (void)event, (void)user;
    sem_post(&vm.wake_finalizer);
    sem_post(&vm.wake_references);
}

static void boot(java_thread *thread, void *unused)
{
    (void)unused;
    /* These two come before there can be mirrors. */
    vm.object_class = load_class(thread, NULL, "java/lang/Object");
    vm.class_class = load_class(thread, NULL, "java/lang/Class");
    make_mirror(thread, vm.object_class);
    make_mirror(thread, vm.class_class);

    vm.string_class = load_class(thread, NULL, "java/lang/String");
    vm.loader_class = load_class(thread, NULL, "java/lang/ClassLoader");
    vm.throwable_class = load_class(thread, NULL, "java/lang/Throwable");
    vm.error_class = load_class(thread, NULL, "java/lang/Error");
    define_symbol_class(thread);

    /* There may be no room to load or make these when they are needed. */
    load_class(thread, NULL, "java/lang/StackOverflowError");
    make_spare_errors(thread);
    thread->object = call_library(thread, "java/lang/Thread", "createMain", 0, NULL).ref;
}

java_thread *start_vm(const vm_options *options)
{
    tn_config config = {
        .flags = options->heap_flags,
        .encoding = {.tag_mask = ~PAYLOAD_MASK,
                     .tag_min = make_slot(TAG_REFERENCE, 0),
                     .tag_max = make_slot(TAG_GUARD, 0),
                     .address_mask = PAYLOAD_MASK},
        .visit_roots = visit_roots,
        .on_collection = wake_daemons,
    };
    sem_init(&vm.wake_finalizer, 0, 0);
    sem_init(&vm.wake_references, 0, 0);
    tn_error error;
    vm.heap = tn_heap_create_for(&config, &error, TN_ABI_VERSION, options->mode);
    if (!vm.heap)
        die("%s", error.message);
    tn_profile_frames(vm.heap, supply_frames, nullptr);
    vm.options = *options;
    vm.options.on_step = NULL; /* until the program starts */
    java_thread *thread = new_thread(options->stack_size, NULL);
    if (!thread)
        die("cannot start: java.lang.OutOfMemoryError: no room for a stack of %zu bytes",
            options->stack_size);
    attach_thread(thread);
    attempt(thread, boot, NULL);
    vm.booted = true;
    vm.options.on_step = options->on_step;
    return thread;
}

void exit_vm(java_thread *thread, int status)
{
    /* The library's own daemons watch vm.exiting, and get a moment to end. */
    enum { GRACE_MILLISECONDS = 100 };
    vm.exiting = true;
    wake_daemons(NULL, NULL);
    for (int waited = 0; waited < GRACE_MILLISECONDS; waited++) {
        pthread_mutex_lock(&vm.lock);
        bool alone = !vm.threads->next;
        pthread_mutex_unlock(&vm.lock);
        if (alone) {
            tn_heap_destroy(vm.heap);
            exit(status);
        }
        tn_block_begin(thread->heap);
        usleep(1000);
        tn_block_end(thread->heap);
    }
    fflush(NULL);
    _exit(status); /* the heap is still in use */
}
