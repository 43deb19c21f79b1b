/* Calls between C and Java, and the unwinding of both stacks when something is thrown. */
#include "vm.h"

#include <string.h>

/* Loading or initialising a class recurses in C. Each level takes less than 32 KiB of C stack. */
enum { MAX_NESTING = 250 };

void check_nesting(java_thread *thread)
{
    if (thread->nesting > MAX_NESTING)
        throw_new(thread, "StackOverflowError",
                  "class loading or initialisation nests over %d deep", MAX_NESTING);
}

bool attempt(java_thread *thread, thread_action *action, void *argument)
{
    jmp_buf here;
    jmp_buf *outer = thread->catcher;
    size_t roots = tn_root_depth(thread->heap);
    volatile bool finished = false;
    thread->catcher = &here;
    thread->nesting++;
    if (setjmp(here) == 0) {
        action(thread, argument);
        finished = true;
    } else { /* The interpreter that threw has not released its cursor. */
        tn_cursor_release(thread->heap, &(tn_cursor)TN_CURSOR_INIT);
    }
    tn_root_pop(thread->heap, tn_root_depth(thread->heap) - roots);
    thread->nesting--;
    thread->catcher = outer;
    return finished;
}

void rethrow(java_thread *thread, void *exception)
{
    thread->exception = exception;
    longjmp(*thread->catcher, 1);
}

/* Loads nothing, so that unwinding needs neither stack nor memory. */
static bool catches(java_thread *thread, const java_class *holder, size_t catch_type)
{
    if (!catch_type)
        return true;
    const char *name = text_of(holder, catch_type);
    for (const java_class *cls = class_of(thread, thread->exception); cls; cls = cls->super) {
        if (strcmp(cls->name, name) == 0) {
            const java_class *meant = find_loaded_class(thread, holder->loader, name);
            return !meant || meant == cls;
        }
    }
    return false;
}

static bool enter_handler(java_thread *thread, java_frame *frame)
{
    const java_method *method = frame->method;
    for (size_t i = 0; thread->exception && i < method->handler_count; i++) {
        handler entry = handler_at(method, i);
        ptrdiff_t at = frame->pc - method->code;
        if (at < entry.start || at >= entry.end ||
            !catches(thread, method->member.holder, entry.catch_type))
            continue;
        frame->pc = method->code + entry.target;
        frame->top = guard_of(frame) + 1;
        *frame->top++ = (slot)thread->exception;
        thread->exception = NULL;
        return true;
    }
    return false;
}

/* The method's class must be initialised, unless it is an instance method. */
value call_method(java_thread *thread, const java_method *method, const slot *arguments)
{
    java_frame *caller = thread->frame;
    check_nesting(thread);
    check_stack_room(thread, method, caller->top);
    if (arguments)
        memcpy(caller->top, arguments, method->argument_slots * sizeof *arguments);
    if (!method->code)
        return call_native(thread, method, caller->top);
    push_frame(thread, method, caller->top, NULL);

    bool handles = vm.options.mode == TN_HANDLE_REFERENCES;
    while (!attempt(thread, handles ? interpret_handles : interpret_direct, NULL)) {
        while (thread->frame != caller && !enter_handler(thread, thread->frame))
            pop_frame(thread);
        if (thread->frame == caller)
            rethrow(thread, thread->exception);
    }
    return thread->result;
}

/* Calls the library's one method called `name`, with `count` slots of arguments. */
value call_library(java_thread *thread, const char *cls, const char *name, size_t count,
                   slot *arguments)
{
    for (size_t i = 0; i < count; i++)
        tn_root_push_value(thread->heap, &arguments[i]);
    java_class *holder = load_class(thread, NULL, cls);
    initialise_class(thread, holder);
    tn_root_pop(thread->heap, count);
    return call_method(thread, find_method(holder, name, NULL), arguments);
}

value call_native(java_thread *thread, const java_method *method, slot *arguments)
{
    const java_member *called = &method->member;
    if (!method->native)
        throw_new(thread,
                  called->flags & ACC_NATIVE ? "UnsatisfiedLinkError" : "AbstractMethodError",
                  "%s.%s%s", dotted(called->holder->name).text, called->name, called->descriptor);
    push_frame(thread, method, arguments, NULL);
    if (vm.options.on_step)
        vm.options.on_step(thread);
    value result = method->native(thread, arguments);
    pop_frame(thread);
    return result;
}
