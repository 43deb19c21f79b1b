/* Defines any bytes as a class, in a loader of its own, and runs its methods for a while. */
#include "stepper/vm.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { STEPS_PER_INPUT = 3000 };

static long steps_left;

/* Ends a run that is long, or that would wait, print, start a thread or exit. */
static void limit_step(java_thread *thread)
{
    static const char *const barred[] = {"java/lang/Thread", "java/lang/Runtime",
                                         "java/io/PrintStream", "sun/misc/Unsafe"};
    bool allowed = --steps_left > 0;
    for (size_t i = 0; i < COUNT_OF(barred); i++)
        allowed &= strcmp(thread->frame->method->member.holder->name, barred[i]) != 0;
    if (!allowed)
        rethrow(thread, NULL);
}

/* Passes a new instance as the receiver, and zero for every other argument. */
static void call_with_zeroes(java_thread *thread, void *argument)
{
    const java_method *method = argument;
    slot arguments[MAX_ARGUMENT_SLOTS];
    for (size_t i = 0; i < method->argument_slots; i++)
        arguments[i] = make_slot(method->argument_tags[i], 0);
    if (!(method->member.flags & ACC_STATIC))
        arguments[0] = (slot)new_object(thread, method->member.holder);
    call_method(thread, method, arguments);
}

typedef struct {
    const uint8_t *data;
    size_t size;
} input;

static void define_and_run(java_thread *thread, void *argument)
{
    const input *file = argument;
    initialise_class(thread, vm.loader_class);
    void *object = new_object(thread, vm.loader_class);
    tn_root_push(thread->heap, &object);
    call_method(thread, find_method(vm.loader_class, "<init>", "()V"), &(slot){(slot)object});
    tn_loader *loader = loader_of(thread, object);
    uint8_t *bytes =
        memcpy(new_class_file(thread, loader, "input", file->size), file->data, file->size);
    java_class *cls = parse_class(thread, loader, "input", bytes, file->size);
    initialise_class(thread, define_class(thread, cls, cls->name));
    for (size_t i = 0; i < cls->method_count && steps_left > 0; i++)
        attempt(thread, call_with_zeroes, &cls->methods[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static java_thread *thread;
    if (!thread)
        thread = start_vm(&(vm_options){.heap_flags = "-Xmx16m -XX:MaxDirectMemorySize=1m",
                                        .class_path = BUILD_DIR "/stepper/classes",
                                        .stack_size = MIN_STACK_SIZE,
                                        .on_step = limit_step});
    steps_left = STEPS_PER_INPUT;
    attempt(thread, define_and_run, &(input){data, size});
    thread->exception = NULL;
    return 0;
}
