/* --trace, and the prompt of --step. All goes to standard error, and nothing here allocates in the
 * heap that is being watched. */
#include "bytecode.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_CHARS = 24, SHOWN_ELEMENTS = 8 };

#define SHOW(...) fprintf(stderr, __VA_ARGS__)

/* Text from a class file must not act on the terminal. */
static void show_text(const char *text)
{
    for (; *text; text++)
        SHOW((uint8_t)*text < ' ' || *text == 0x7F ? "\\x%02x" : "%c", *text);
}

/* ---- Values ---- */

static void show_type(const java_class *cls)
{
    if (cls->element)
        show_type(cls->element);
    else
        show_text(cls->element_type ? types[cls->element_type].name : dotted(cls->name).text);
    if (cls->element_type)
        SHOW("[]");
}

static void show_value(java_thread *thread, slot_tag tag, value v)
{
    if (tag == TAG_INT || tag == TAG_RETURN_ADDRESS)
        SHOW("%s%" PRId32, tag == TAG_INT ? "" : "pc ", v.i);
    else if (tag == TAG_LONG)
        SHOW("%" PRId64 "L", v.j);
    else if (tag == TAG_FLOAT || tag == TAG_DOUBLE)
        SHOW(tag == TAG_FLOAT ? "%gF" : "%gD", tag == TAG_FLOAT ? v.f : v.d);
    else if (tag != TAG_REFERENCE)
        SHOW(tag == TAG_UNSET ? "-" : "^");
    else if (!v.ref)
        SHOW("null");
    else if (class_of(thread, v.ref) == vm.string_class)
        print_string(thread, v.ref, SHOWN_CHARS, "\"");
    else
        show_type(class_of(thread, v.ref));
}

static void show_slots(java_thread *thread, const char *title, const slot *first, const slot *end)
{
    SHOW(" %s [", title);
    for (const slot *s = first; s < end; s++) {
        slot_tag tag = tag_of(*s);
        if (width_of(tag) == 2 && (s + 1 == end || tag_of(s[1]) != tag + 1))
            tag = TAG_UNSET; /* its other half has been overwritten */
        SHOW("%s", s == first ? "" : ", ");
        show_value(thread, tag, read_slots(s, tag));
    }
    SHOW("]");
}

/* ---- Instructions ---- */

static void show_constant(java_thread *thread, const java_class *cls, size_t index)
{
    const constant *entry = &cls->constants[index];
    if (entry->tag <= CONSTANT_DOUBLE) {
        show_value(thread, number_tag(entry->tag), entry->number);
    } else if (entry->tag == CONSTANT_STRING) {
        SHOW("\"");
        show_text(text_of(cls, index));
        SHOW("\"");
    } else if (entry->tag == CONSTANT_CLASS) {
        show_text(dotted(text_of(cls, index)).text);
    } else {
        show_constant(thread, cls, entry->first);
        SHOW(".");
        show_text(member_named_by(cls, index).name);
    }
}

static void show_instruction(java_thread *thread, const java_method *method, const uint8_t *pc)
{
    operand_form form = instructions[*pc].form;
    int32_t operand = operand_at(pc, *pc, form);
    SHOW(" %td: %s", pc - method->code, instructions[*pc].name);
    if (form <= FORM_IMPLIED_LOCAL || form == FORM_SWITCH || form == FORM_DYNAMIC)
        return;
    SHOW(" ");
    if (form == FORM_BYTE || form == FORM_SHORT || form == FORM_LOCAL)
        SHOW("%d", operand);
    else if (form == FORM_INCREMENT)
        SHOW("%d by %d", operand, (int8_t)pc[2]);
    else if (form == FORM_ELEMENT_TYPE)
        SHOW("%s", types[operand].name);
    else if (form == FORM_WIDE)
        SHOW("%s %d", instructions[pc[1]].name, operand);
    else if (form == FORM_BRANCH || form == FORM_FAR_BRANCH)
        SHOW("%td", pc - method->code + operand);
    else
        show_constant(thread, method->member.holder, operand);
}

static void show_step(java_thread *thread)
{
    const java_frame *frame = thread->frame;
    const java_method *method = frame->method;
    flockfile(stderr);
    if (thread->number)
        SHOW("[thread %u] ", thread->number);
    show_type(method->member.holder);
    SHOW(".");
    show_text(method->member.name);
    if (frame->pc)
        show_instruction(thread, method, frame->pc);
    else
        SHOW(" (native)");
    show_slots(thread, "| locals", frame->locals, guard_of(frame));
    show_slots(thread, "stack", guard_of(frame) + 1, frame->top);
    SHOW("\n");
    funlockfile(stderr);
}

static void show_frames(const java_thread *thread)
{
    for (const java_frame *frame = thread->frame; frame->method; frame++) {
        SHOW("  ");
        show_text(describe_frame(frame).text);
        if (frame->pc)
            SHOW(" pc %td", frame->pc - frame->method->code);
        if (frame->return_address)
            SHOW(", returns to pc %td", frame->return_address - frame[1].method->code);
        SHOW("\n");
    }
}

/* ---- Objects: a row for each part, with its offset from the header and its size ---- */

typedef struct {
    java_thread *thread;
    const char *bytes;
    size_t shown; /* the offset in `bytes` up to which there are rows */
} object_table;

static void begin_row(object_table *table, size_t offset, size_t size)
{
    if (offset > table->shown)
        SHOW("%8zu %8zu  padding\n", TN_HEADER_SIZE + table->shown, offset - table->shown);
    if (size > 0)
        SHOW("%8zu %8zu  ", TN_HEADER_SIZE + offset, size);
    table->shown = offset + size;
}

static void show_row(object_table *table, size_t offset, java_type type, const char *name)
{
    begin_row(table, offset, types[type].size);
    show_text(name);
    SHOW(" = ");
    show_value(table->thread, types[type].tag,
               load_value(table->bytes + offset, type, memory_order_seq_cst));
    SHOW("\n");
}

/* In the order of their offsets, which is that of place_fields(). */
static void show_fields(object_table *table, const java_class *cls)
{
    if (cls->super)
        show_fields(table, cls->super);
    for (size_t size = 8; size > 0; size /= 2)
        for (const java_field *f = cls->fields; f != cls->fields + cls->field_count; f++)
            if (!(f->member.flags & ACC_STATIC) && types[f->type].size == size)
                show_row(table, f->offset, f->type, f->member.name);
}

static void show_elements(object_table *table, java_type type, size_t length)
{
    begin_row(table, offsetof(java_array, length), sizeof length);
    SHOW("length = %zu\n", length);
    for (size_t i = 0; i < length && i < SHOWN_ELEMENTS; i++)
        show_row(table, table->shown, type, formatted("[%zu]", i).text);
    if (length > SHOWN_ELEMENTS) {
        begin_row(table, table->shown, (length - SHOWN_ELEMENTS) * types[type].size);
        SHOW("%zu more elements\n", length - SHOWN_ELEMENTS);
    }
}

static void show_object(java_thread *thread, void *reference)
{
    static const char *const spaces[] = {
        [TN_IN_EDEN] = "Eden", [TN_IN_S0] = "S0", [TN_IN_S1] = "S1", [TN_IN_OLD] = "old"};
    tn_object_info info;
    if (!tn_inspect(thread->heap, reference, &info)) {
        SHOW("null\n");
        return;
    }
    const java_class *cls = class_of(thread, reference);
    object_table table = {thread, bytes_of(thread, reference), 0};
    show_type(cls);
    SHOW(": %zu bytes in %s, at %p", info.size, spaces[info.space],
         (const void *)(table.bytes - TN_HEADER_SIZE));
    if (vm.options.mode == TN_HANDLE_REFERENCES)
        SHOW(", by way of the handle %p", reference);
    SHOW("\n  offset     size\n%8d %8d  header 0x%016" PRIx64 ": age %u, hash 0x%" PRIx32 ", %s\n",
         0, TN_HEADER_SIZE, info.header, info.age, info.hash, info.locked ? "locked" : "unlocked");
    if (cls->element_type)
        show_elements(&table, cls->element_type, info.length);
    else
        show_fields(&table, cls);
    begin_row(&table, info.size - TN_HEADER_SIZE, 0);
}

/* ---- The heap ---- */

static void show_space(const char *name, tn_space_stats space)
{
    enum { WIDTH = 20 };
    size_t filled = space.capacity ? (space.used * WIDTH + space.capacity - 1) / space.capacity : 0;
    SHOW("  %-4s [%-*.*s] %8zuK of %zuK\n", name, WIDTH, (int)filled, "####################",
         space.used >> 10, space.capacity >> 10);
}

static void show_heap(void)
{
    tn_stats stats;
    tn_heap_stats(vm.heap, &stats);
    show_space("Eden", stats.eden);
    show_space("S0", stats.survivor[0]);
    show_space("S1", stats.survivor[1]);
    show_space("old", stats.old);
    SHOW("  metaspace %zuK, direct memory %zuK; %" PRIu64 " young and %" PRIu64
         " full collections\n",
         stats.metaspace.used >> 10, stats.direct.used >> 10, stats.young_collections,
         stats.full_collections);
}

/* ---- Naming an object ---- */

static bool parse_index(const char *text, size_t limit, size_t *index)
{
    char *end;
    *index = strtoul(text, &end, 10);
    return end != text && !*end && *index < limit;
}

/* The place of the reference called `name` in an object, or with no `bytes` in a class; or NULL. */
static const void *part_named(const java_class *cls, const char *bytes, const char *name)
{
    const java_array *array = (const java_array *)bytes;
    size_t index;
    if (array && cls->element && parse_index(name, array->length, &index))
        return array->elements + index * sizeof(void *);
    const java_field *field = find_field(cls, name, NULL);
    if (field && (field->member.flags & ACC_STATIC))
        bytes = field->member.holder->statics;
    return field && field->type == TYPE_REFERENCE && bytes ? bytes + field->offset : NULL;
}

static const void *root_named(const java_frame *frame, const char *name)
{
    const slot *first = *name == 'l' ? frame->locals : guard_of(frame) + 1;
    const slot *end = *name == 'l' ? guard_of(frame) : frame->top;
    size_t index;
    if ((*name == 'l' || *name == 's') && parse_index(name + 1, (size_t)(end - first), &index))
        return tag_of(first[index]) == TAG_REFERENCE ? &first[index] : NULL;
    return part_named(frame->method->member.holder, NULL, name);
}

static void show_named_object(java_thread *thread, char *path)
{
    const char *name = strsep(&path, ".");
    const void *place = root_named(thread->frame, name);
    while (place && path) {
        name = strsep(&path, ".");
        void *object = tn_load_volatile(place);
        place =
            object ? part_named(class_of(thread, object), bytes_of(thread, object), name) : NULL;
    }
    if (place)
        show_object(thread, tn_load_volatile(place));
    else
        SHOW("'%s' names no reference here; try help\n", name);
}

/* ---- The hooks, and the prompt ---- */

static const char help[] =
    "  step [N]   run one instruction, or N; an empty line runs one\n"
    "  next       run one instruction, and any method that it calls\n"
    "  continue   run to the end, as does the end of the input\n"
    "  where      list this thread's frames\n"
    "  object X   show an object's header, fields and padding. X is l2 for local 2, s0 for the\n"
    "             bottom operand, or a static field's name; go further with X.next or X.3\n"
    "  heap       show the occupancy of Eden, S0, S1 and old\n"
    "  young      run a young collection\n"
    "  full       run a full collection\n"
    "  quit       end the program\n"
    "A command's first letter is enough.\n";

/* One thread at a time has the prompt, and the others wait at their next step. */
static struct {
    pthread_mutex_t lock;
    unsigned long skip;        /* steps to run before the next prompt */
    const java_thread *thread; /* if not NULL, stop only in it, and no deeper than `frame` */
    const java_frame *frame;
    _Atomic bool finished;
} session = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A native method of the library is shown where the program itself calls it. */
static bool is_shown(const java_frame *frame)
{
    const java_method *method = frame->pc ? frame->method : frame[1].method;
    return vm.options.step_into_library || !method->member.holder->in_library;
}

void trace_step(java_thread *thread)
{
    if (is_shown(thread->frame))
        show_step(thread);
}

static bool abbreviates(const char *typed, const char *command)
{
    return strncasecmp(typed, command, strlen(typed)) == 0;
}

/* Returns true if the program is to go on. */
static bool obey(java_thread *thread, const char *line)
{
    char command[16] = "step", operand[256] = "";
    sscanf(line, "%15s %255s", command, operand);
    if (abbreviates(command, "step")) {
        size_t count = 1;
        if (!*operand || (parse_index(operand, INT64_MAX, &count) && count > 0)) {
            session.skip = count - 1;
            return true;
        }
        SHOW("'%s' is not a number of steps\n", operand);
    } else if (abbreviates(command, "next")) {
        session.thread = thread;
        session.frame = thread->frame;
        return true;
    } else if (abbreviates(command, "continue")) {
        session.finished = true;
        return true;
    } else if (abbreviates(command, "where")) {
        show_frames(thread);
    } else if (abbreviates(command, "object")) {
        show_named_object(thread, operand);
    } else if (abbreviates(command, "heap")) {
        show_heap();
    } else if (abbreviates(command, "young") || abbreviates(command, "full")) {
        tn_collect(thread->heap, abbreviates(command, "full") ? TN_COLLECT_FULL : TN_COLLECT_YOUNG);
        show_heap();
    } else if (abbreviates(command, "quit")) {
        exit_vm(thread, EXIT_SUCCESS);
    } else {
        fputs(help, stderr);
    }
    return false;
}

static void converse(java_thread *thread)
{
    char line[1024];
    show_step(thread);
    do {
        fputs("(step) ", stderr);
        fflush(stderr);
        tn_block_begin(thread->heap);
        // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the lock guards the prompt
        session.finished = !fgets(line, sizeof line, stdin);
        tn_block_end(thread->heap);
    } while (!session.finished && !obey(thread, line));
}

void interactive_step(java_thread *thread)
{
    if (session.finished || !is_shown(thread->frame))
        return;
    tn_block_begin(thread->heap);
    pthread_mutex_lock(&session.lock);
    tn_block_end(thread->heap);
    bool passing_over =
        session.thread && (session.thread != thread || thread->frame < session.frame);
    if (session.skip > 0) {
        session.skip--;
    } else if (!passing_over && !session.finished) {
        session.thread = NULL;
        converse(thread);
    }
    pthread_mutex_unlock(&session.lock);
}
