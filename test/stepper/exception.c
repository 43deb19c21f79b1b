/* The exceptions that the machine itself throws. They are filled in from C, with no constructor,
 * so throwing needs no room on the Java stack. */
#include "bytecode.h"

#include <string.h>

/* When the heap gives one of these reasons, it has no room for an exception either. */
static const char *const spare_messages[COUNT_OF(vm.spare_errors)] = {"Java heap space",
                                                                      "GC overhead limit exceeded"};

/* ---- Stack traces. They are kept as text, since a class in one may be unloaded. ---- */

/* Returns 0 if the class file has no line for the instruction in progress. */
static unsigned get_line_number(const java_frame *frame)
{
    const java_method *method = frame->method;
    unsigned line = 0;
    for (size_t i = 0; i < method->line_count; i++)
        if (method->code + u2_at(method->lines + 4 * i) <= frame->pc)
            line = u2_at(method->lines + 4 * i + 2);
    return line;
}

static short_text format_method_name(const java_method *method)
{
    return formatted("%s.%s", dotted(method->member.holder->name).text, method->member.name);
}

short_text describe_frame(const java_frame *frame)
{
    const java_class *holder = frame->method->member.holder;
    const char *source = holder->source_file ? holder->source_file : "Unknown Source";
    unsigned line = get_line_number(frame);
    return formatted("%s(%s%s%.0u)", format_method_name(frame->method).text,
                     frame->pc ? source : "Native Method", line ? ":" : "", line);
}

size_t get_profile_frames(const java_thread *thread, tn_frame *frames, size_t capacity)
{
    static thread_local short_text names[TN_MAX_FRAMES]; /* the profiler copies them on return */
    size_t count = 0;
    for (const java_frame *frame = thread->frame;
         frame->method && count < capacity && count < COUNT_OF(names); frame++, count++) {
        names[count] = format_method_name(frame->method);
        frames[count] = (tn_frame){names[count].text, frame->method->member.holder->source_file,
                                   get_line_number(frame)};
    }
    return count;
}

static bool is_making_exception(const java_method *method)
{
    return find_ancestor(method->member.holder, vm.throwable_class) &&
           (method->native || strcmp(method->member.name, "<init>") == 0 ||
            strcmp(method->member.name, "fillInStackTrace") == 0);
}

static short_text trace_of(const java_thread *thread)
{
    const java_frame *frame = thread->frame;
    while (frame->method && is_making_exception(frame->method))
        frame++;
    short_text trace = {""};
    for (; frame->method; frame++) {
        short_text longer = formatted("%s\tat %.255s\n", trace.text, describe_frame(frame).text);
        if (strlen(longer.text) + sizeof "\t...\n" > sizeof trace.text)
            return formatted("%s\t...\n", trace.text);
        trace = longer;
    }
    return trace;
}

void *capture_trace(java_thread *thread)
{
    short_text trace = trace_of(thread);
    size_t length = strlen(trace.text);
    void *bytes = new_array(thread, array_class_of(thread, TYPE_BYTE, NULL), (int64_t)length);
    memcpy(as_array(thread, bytes, TYPE_BYTE)->elements, trace.text, length);
    return bytes;
}

/* ---- Throwing ---- */

static void *new_throwable(java_thread *thread, const char *cls, const char *message, void *trace)
{
    void *text = NULL;
    tn_root_push(thread->heap, &trace);
    tn_root_push(thread->heap, &text);
    if (message)
        text = new_string(thread, message);
    void *throwable =
        new_object(thread, load_class(thread, NULL, formatted("java/lang/%s", cls).text));
    tn_root_pop(thread->heap, 2);
    set_reference(thread, throwable, THROWABLE_MESSAGE, text);
    set_reference(thread, throwable, THROWABLE_TRACE, trace);
    return throwable;
}

void throw_with(java_thread *thread, const char *cls, const char *message)
{
    if (!vm.booted)
        die("cannot start: java.lang.%s: %s", cls, message ? message : "in the class library");
    rethrow(thread, new_throwable(thread, cls, message, capture_trace(thread)));
}

void make_spare_errors(java_thread *thread)
{
    vm.spare_trace = new_array(thread, array_class_of(thread, TYPE_BYTE, NULL), sizeof(short_text));
    for (size_t i = 0; i < COUNT_OF(vm.spare_errors); i++)
        vm.spare_errors[i] = new_throwable(thread, "OutOfMemoryError", spare_messages[i], NULL);
}

/* Threads share the spare errors, so the trace is that of the last one to run out of memory. */
static _Noreturn void throw_spare(java_thread *thread, void *error)
{
    short_text trace = trace_of(thread);
    char *bytes = as_array(thread, vm.spare_trace, TYPE_BYTE)->elements;
    for (size_t i = 0, length = strlen(trace.text); i <= length; i++)
        store_primitive(bytes + i, TYPE_BYTE, (value){.j = trace.text[i]}, memory_order_relaxed);
    set_reference(thread, error, THROWABLE_TRACE, vm.spare_trace);
    rethrow(thread, error);
}

void throw_heap_error(java_thread *thread)
{
    tn_error error = *tn_last_error(thread->heap);
    if (error.status == TN_BAD_STATE)
        throw_with(thread, "IllegalMonitorStateException", "current thread is not owner");
    if (error.status != TN_OUT_OF_MEMORY)
        throw_with(thread, "InternalError", error.message);

    /* The message starts with HotSpot's, which may have colons of its own in brackets. */
    char *detail = error.message + strcspn(error.message, ":(");
    if (*detail == ':')
        *detail = '\0';
    for (size_t i = 0; vm.booted && i < COUNT_OF(vm.spare_errors); i++)
        if (strcmp(error.message, spare_messages[i]) == 0)
            throw_spare(thread, vm.spare_errors[i]);
    throw_with(thread, "OutOfMemoryError", error.message);
}

/* ---- Bytecode that a verifier would have refused ---- */

void throw_verify_error(java_thread *thread, const char *complaint)
{
    const java_frame *frame = thread->frame;
    if (!frame->pc)
        throw_with(thread, "VerifyError", complaint);
    const java_member *method = &frame->method->member;
    throw_new(thread, "VerifyError", "%s.%s%s at pc %td: %s: %s", dotted(method->holder->name).text,
              method->name, method->descriptor, frame->pc - frame->method->code,
              instructions[*frame->pc].name, complaint);
}

void throw_wrong_tag(java_thread *thread, slot_tag expected, slot found)
{
    static const char *const names[] = {
        [TAG_REFERENCE] = "a reference",
        [TAG_GUARD] = "an empty operand stack",
        [TAG_INT] = "an int",
        [TAG_FLOAT] = "a float",
        [TAG_LONG] = "the low half of a long",
        [TAG_LONG_HIGH] = "a long",
        [TAG_DOUBLE] = "the low half of a double",
        [TAG_DOUBLE_HIGH] = "a double",
        [TAG_RETURN_ADDRESS] = "a return address",
        [TAG_UNSET] = "an unset local",
    };
    throw_misuse(thread, "expected %s, found %s", names[expected], names[tag_of(found)]);
}

void throw_wrong_class(java_thread *thread, const char *expected, void *found)
{
    throw_misuse(thread, "expected an instance of %s, found one of %s", dotted(expected).text,
                 dotted(class_of(thread, found)->name).text);
}
