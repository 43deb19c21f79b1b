/* The interpreter. It is compiled once for each reference mode, so that allocation, dereferencing
 * and the write barrier are the heap's inline ones.
 *
 * It relies on [well-formed] for operands, checks the tag of every slot that it takes, and keeps
 * [checked]. Before each instruction it saves the program counter and the top of the operand stack
 * in the frame, so any helper may collect or throw. The order of work matters: first whatever may
 * collect, such as resolving a constant, and only then the popping of references. */
#define ONE_REFERENCE_MODE
#include "bytecode.h"

#include <math.h>

#ifdef TN_USE_HANDLES
#define INTERPRET interpret_handles
#else
#define INTERPRET interpret_direct
#endif

/* Every function that takes these is inlined, so that they stay in the processor's registers. */
typedef struct {
    java_thread *thread;
    java_frame *frame;
    const uint8_t *pc, *next_pc;
    slot *locals, *top;
    tn_cursor cursor;
} registers;

/* ---- The operand stack ---- */

ALWAYS_INLINE void expect(const registers *r, slot found, slot_tag tag)
{
    if (RARELY(tag_of(found) != tag))
        throw_wrong_tag(r->thread, tag, found);
}

/* Checks from the top down, so an empty operand stack shows as its guard. */
ALWAYS_INLINE value read_checked(const registers *r, const slot *slots, slot_tag tag)
{
    if (width_of(tag) == 2)
        expect(r, slots[1], tag + 1);
    expect(r, slots[0], tag);
    return read_slots(slots, tag);
}

ALWAYS_INLINE slot *grow(registers *r, size_t count)
{
    r->top += count;
    if (RARELY(r->top > r->frame->limit))
        throw_misuse(r->thread, "the operand stack grows beyond max_stack");
    return r->top - count;
}

ALWAYS_INLINE void push(registers *r, slot_tag tag, value v)
{
    write_slots(grow(r, width_of(tag)), tag, v);
}

ALWAYS_INLINE value pop(registers *r, slot_tag tag)
{
    r->top -= width_of(tag);
    return read_checked(r, r->top, tag);
}

ALWAYS_INLINE void push_integer(registers *r, slot_tag tag, int64_t number)
{
    push(r, tag, (value){.j = number});
}

ALWAYS_INLINE void push_real(registers *r, slot_tag tag, double number)
{
    push(r, tag, tag == TAG_FLOAT ? (value){.f = (float)number} : (value){.d = number});
}

ALWAYS_INLINE void push_reference(registers *r, void *reference)
{
    push(r, TAG_REFERENCE, (value){.ref = reference});
}

ALWAYS_INLINE int32_t pop_int(registers *r)
{
    return pop(r, TAG_INT).i;
}

ALWAYS_INLINE int64_t pop_integer(registers *r, slot_tag tag)
{
    return tag == TAG_INT ? pop_int(r) : pop(r, tag).j;
}

ALWAYS_INLINE double pop_real(registers *r, slot_tag tag)
{
    return tag == TAG_FLOAT ? pop(r, TAG_FLOAT).f : pop(r, TAG_DOUBLE).d;
}

ALWAYS_INLINE void *pop_reference(registers *r)
{
    return pop(r, TAG_REFERENCE).ref;
}

/* The top `count` slots, of any type, provided that they do not split a long or a double. */
ALWAYS_INLINE slot *top_slots(const registers *r, size_t count)
{
    for (size_t i = 1; i <= count; i++)
        if (RARELY(tag_of(*(r->top - i)) == TAG_GUARD))
            throw_misuse(r->thread, "the operand stack is too short");
    slot_tag lowest = tag_of(*(r->top - count));
    if (RARELY(lowest == TAG_LONG_HIGH || lowest == TAG_DOUBLE_HIGH))
        throw_misuse(r->thread, "it would split a long or a double");
    return r->top - count;
}

/* Copies the top `count` slots to beneath the `under` slots below them. */
ALWAYS_INLINE void duplicate(registers *r, size_t count, size_t under)
{
    top_slots(r, count);
    slot *base = top_slots(r, count + under);
    grow(r, count);
    for (size_t i = count + under; i-- > 0;)
        base[i + count] = base[i];
    for (size_t i = 0; under > 0 && i < count; i++)
        base[i] = base[count + under + i];
}

ALWAYS_INLINE void swap(registers *r)
{
    slot upper = *top_slots(r, 1);
    slot *pair = top_slots(r, 2);
    pair[1] = pair[0];
    pair[0] = upper;
}

/* ---- Locals ---- */

ALWAYS_INLINE void load_local(registers *r, slot_tag tag, size_t index)
{
    read_checked(r, &r->locals[index], tag);
    slot *copy = grow(r, width_of(tag));
    for (size_t i = 0; i < width_of(tag); i++)
        copy[i] = r->locals[index + i];

    /* Loads of ints are the commonest instructions, and come in pairs. A test for the second costs
     * less than a jump through the table. One that would fail is left to its own turn. */
    size_t next = (size_t)*r->next_pc - OP_iload_0;
    if (tag == TAG_INT && next < 4 && !vm.options.on_step && tag_of(r->locals[next]) == TAG_INT &&
        r->top < r->frame->limit) {
        *r->top++ = r->locals[next];
        r->next_pc++;
    }
}

ALWAYS_INLINE void store_local(registers *r, slot_tag tag, size_t index)
{
    bool from_jsr = tag == TAG_REFERENCE && tag_of(r->top[-1]) == TAG_RETURN_ADDRESS;
    pop(r, from_jsr ? TAG_RETURN_ADDRESS : tag);
    for (size_t i = 0; i < width_of(tag); i++)
        r->locals[index + i] = r->top[i];
}

ALWAYS_INLINE void increment(registers *r, size_t index, int64_t step)
{
    slot *local = &r->locals[index];
    write_slots(local, TAG_INT, (value){.j = read_checked(r, local, TAG_INT).i + step});
}

/* ---- Arithmetic. An int is worked out as a long, and a float as a double, and then narrowed. */

/* These push the value of `expression` in the top two operands, `a` and `b`. Integers are
 * unsigned here, so that they wrap as Java's do. */
#define INTEGER_RESULT(r, tag, expression)                                         \
    uint64_t b = (uint64_t)pop_integer(r, tag), a = (uint64_t)pop_integer(r, tag); \
    push(r, tag, (value){.bits = (expression)})
#define REAL_RESULT(r, tag, expression)                \
    double b = pop_real(r, tag), a = pop_real(r, tag); \
    push_real(r, tag, expression)

ALWAYS_INLINE uint64_t quotient(const registers *r, uint64_t a, uint64_t b)
{
    if (RARELY(b == 0))
        throw_with(r->thread, "ArithmeticException", "/ by zero");
    return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

typedef enum { LEFT, RIGHT, UNSIGNED_RIGHT } shift_kind;

ALWAYS_INLINE void shift(registers *r, slot_tag tag, shift_kind kind)
{
    int32_t distance = pop_int(r) & (tag == TAG_INT ? 31 : 63);
    if (kind == RIGHT) {
        push_integer(r, tag, pop_integer(r, tag) >> distance);
    } else {
        uint64_t bits = pop(r, tag).bits;
        push(r, tag, (value){.bits = kind == LEFT ? bits << distance : bits >> distance});
    }
}

ALWAYS_INLINE int64_t saturate(double number, int64_t max)
{
    if (number >= (double)max)
        return max;
    if (number <= (double)(-max - 1))
        return -max - 1;
    return isnan(number) ? 0 : (int64_t)number;
}

ALWAYS_INLINE int64_t compare_integers(registers *r, slot_tag tag)
{
    int64_t b = pop_integer(r, tag), a = pop_integer(r, tag);
    return tag == TAG_LONG ? (a > b) - (a < b) : a - b; /* only longs could overflow */
}

ALWAYS_INLINE void compare_reals(registers *r, slot_tag tag, int if_unordered)
{
    double b = pop_real(r, tag);
    double a = pop_real(r, tag);
    push_integer(r, TAG_INT, isunordered(a, b) ? if_unordered : (a > b) - (a < b));
}

/* ---- Jumps. A loop passes a backward jump, and a recursion a call: those are the safepoints. */

ALWAYS_INLINE void jump(registers *r, ptrdiff_t offset)
{
    r->next_pc = r->pc + offset;
    if (offset <= 0)
        tn_poll(r->thread->heap);
}

ALWAYS_INLINE void jump_if(registers *r, bool taken, ptrdiff_t offset)
{
    if (taken)
        jump(r, offset);
}

ALWAYS_INLINE void call_subroutine(registers *r, ptrdiff_t offset)
{
    push_integer(r, TAG_RETURN_ADDRESS, r->next_pc - r->frame->method->code);
    jump(r, offset);
}

ALWAYS_INLINE void leave_subroutine(registers *r, size_t index)
{
    int32_t target = read_checked(r, &r->locals[index], TAG_RETURN_ADDRESS).i;
    jump(r, r->frame->method->code + target - r->pc);
}

ALWAYS_INLINE void widened(registers *r, opcode op, size_t index)
{
    static const slot_tag tags[] = {TAG_INT, TAG_LONG, TAG_FLOAT, TAG_DOUBLE, TAG_REFERENCE};
    if (op == OP_iinc) {
        increment(r, index, (int16_t)u2_at(r->pc + 4));
        r->next_pc += 2;
    } else if (op == OP_ret) {
        leave_subroutine(r, index);
    } else if (op >= OP_istore) {
        store_local(r, tags[op - OP_istore], index);
    } else {
        load_local(r, tags[op - OP_iload], index);
    }
}

/* ---- Constants ---- */

ALWAYS_INLINE void *resolved(const registers *r, size_t index)
{
    java_class *cls = r->frame->method->member.holder;
    void *target = cls->constants[index].target;
    return RARELY(!target) ? resolve_constant(r->thread, cls, index) : target;
}

/* The java_field or java_method that a constant names, ready for use. */
ALWAYS_INLINE const void *member(const registers *r, size_t index, bool is_static)
{
    const java_member *found = resolved(r, index);
    if (RARELY(is_static != ((found->flags & ACC_STATIC) != 0)))
        throw_new(r->thread, "IncompatibleClassChangeError", "%s.%s is %s",
                  dotted(found->holder->name).text, found->name,
                  is_static ? "not static" : "static");
    if (is_static && RARELY(found->holder->state != CLASS_READY))
        initialise_class(r->thread, found->holder);
    return found;
}

ALWAYS_INLINE void push_constant(registers *r, size_t index)
{
    java_class *cls = r->frame->method->member.holder;
    const constant *entry = &cls->constants[index];
    if (entry->tag == CONSTANT_STRING)
        push_reference(r, resolve_string(r->thread, cls, index));
    else if (entry->tag == CONSTANT_CLASS)
        push_reference(r, mirror_of(r->thread, resolved(r, index)));
    else
        push(r, number_tag(entry->tag), entry->number);
}

/* ---- Fields ---- */

/* A sequentially consistent load serves volatiles, and costs the others little or nothing. */
ALWAYS_INLINE void get_field(registers *r, const java_field *field, bool is_static)
{
    const java_class *cls = field->member.holder;
    const char *fields = is_static ? cls->statics : as_instance(r->thread, pop_reference(r), cls);
    const char *address = fields + field->offset;
    if (field->type == TYPE_REFERENCE) /* the commonest, so it gets code of its own */
        push(r, TAG_REFERENCE, load_value(address, TYPE_REFERENCE, memory_order_seq_cst));
    else
        push(r, types[field->type].tag, load_value(address, field->type, memory_order_seq_cst));
}

ALWAYS_INLINE void put_field(registers *r, const java_field *field, bool is_static)
{
    const java_class *cls = field->member.holder;
    value v = pop(r, types[field->type].tag);
    void *object = is_static ? NULL : pop_reference(r);
    char *address =
        (is_static ? cls->statics : as_instance(r->thread, object, cls)) + field->offset;
    bool is_volatile = RARELY(field->member.flags & ACC_VOLATILE);
    if (field->type != TYPE_REFERENCE && is_volatile)
        store_primitive(address, field->type, v, memory_order_seq_cst);
    else if (field->type != TYPE_REFERENCE)
        store_primitive(address, field->type, v, memory_order_relaxed);
    else if (is_static)
        tn_store_static(r->thread->heap, cls->heap_class, address, v.ref);
    else if (is_volatile)
        tn_store_volatile(r->thread->heap, object, address, v.ref);
    else
        tn_store(r->thread->heap, object, address, v.ref);
}

/* ---- Arrays ---- */

ALWAYS_INLINE void *element_at(const registers *r, void *reference, int32_t index, java_type type)
{
    java_array *array = as_array(r->thread, reference, type);
    if (RARELY((size_t)index >= array->length))
        throw_new(r->thread, "ArrayIndexOutOfBoundsException",
                  "Index %d out of bounds for length %zu", index, array->length);
    return array->elements + (size_t)index * types[type].size;
}

ALWAYS_INLINE void load_element(registers *r, java_type type)
{
    int32_t index = pop_int(r);
    const void *element = element_at(r, pop_reference(r), index, type);
    push(r, types[type].tag, load_value(element, type, memory_order_consume));
}

ALWAYS_INLINE void store_element(registers *r, java_type type)
{
    value v = pop(r, types[type].tag);
    int32_t index = pop_int(r);
    void *array = pop_reference(r);
    void *element = element_at(r, array, index, type);
    if (type != TYPE_REFERENCE)
        store_primitive(element, type, v, memory_order_relaxed);
    else if (!v.ref ||
             is_assignable(class_of(r->thread, v.ref), class_of(r->thread, array)->element))
        tn_store(r->thread->heap, array, element, v.ref);
    else
        throw_with(r->thread, "ArrayStoreException", dotted(class_of(r->thread, v.ref)->name).text);
}

ALWAYS_INLINE void array_length(registers *r)
{
    void *array = non_null(r->thread, pop_reference(r));
    if (RARELY(!class_of(r->thread, array)->element_type))
        throw_wrong_class(r->thread, "an array class", array);
    push_integer(r, TAG_INT, (int64_t)((java_array *)tn_deref(array))->length);
}

ALWAYS_INLINE void create_array(registers *r, java_type type, java_class *element)
{
    const java_class *cls = array_class_of(r->thread, type, element);
    push_reference(r, new_array(r->thread, cls, pop_int(r)));
}

ALWAYS_INLINE void create_nested_arrays(registers *r, const java_class *cls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pop_int(r);
    push_reference(r, new_nested_arrays(r->thread, cls, r->top, count));
}

/* ---- Objects ---- */

ALWAYS_INLINE void create_object(registers *r, java_class *cls)
{
    if (RARELY(cls->flags & (ACC_ABSTRACT | ACC_INTERFACE)))
        throw_new(r->thread, "InstantiationError", "%s", dotted(cls->name).text);
    if (RARELY(cls->state != CLASS_READY))
        initialise_class(r->thread, cls);
    void *object = tn_cursor_new(r->thread->heap, &r->cursor, cls->heap_class);
    push_reference(r, with_finalizer(r->thread, or_throw(r->thread, object), cls));
}

/* Tests the object that was just popped. Resolving may move it, so it is read from its slot. */
ALWAYS_INLINE bool was_instance(const registers *r, size_t index)
{
    const java_class *target = resolved(r, index);
    const java_class *cls = class_of(r->thread, reference_in(*r->top));
    return cls == target || is_assignable(cls, target);
}

ALWAYS_INLINE void check_cast(registers *r, size_t index)
{
    if (pop_reference(r) && RARELY(!was_instance(r, index)))
        throw_new(r->thread, "ClassCastException", "class %s cannot be cast to class %s",
                  dotted(class_of(r->thread, reference_in(*r->top))->name).text,
                  dotted(text_of(r->frame->method->member.holder, index)).text);
    r->top++;
}

ALWAYS_INLINE void use_monitor(registers *r, bool (*use)(tn_thread *, void *))
{
    succeed(r->thread, use(r->thread->heap, non_null(r->thread, pop_reference(r))));
}

ALWAYS_INLINE void throw_object(registers *r)
{
    void *exception = pop_reference(r);
    as_instance(r->thread, exception, vm.throwable_class);
    tn_poll(r->thread->heap); /* a handler can make a loop too */
    rethrow(r->thread, reference_in(*r->top));
}

/* ---- Calls ---- */

ALWAYS_INLINE void resume(registers *r, java_frame *frame, const uint8_t *pc, slot *top)
{
    r->frame = frame;
    r->next_pc = pc;
    r->locals = frame->locals;
    r->top = top;
}

ALWAYS_INLINE const java_method *dispatch(const registers *r, const java_method *named,
                                          void *receiver)
{
    const java_class *holder = named->member.holder, *cls = class_of(r->thread, receiver);
    const ancestor *section = find_ancestor(cls, holder);
    if (RARELY(!section) && (holder->flags & ACC_INTERFACE))
        throw_new(r->thread, "IncompatibleClassChangeError", "%s does not implement %s",
                  dotted(cls->name).text, dotted(holder->name).text);
    if (RARELY(!section))
        throw_wrong_class(r->thread, holder->name, receiver);

    const java_method *_Atomic *entry = &cls->dispatch[section->first_entry + named->index];
    const java_method *method = *entry;
    if (RARELY(!method))
        *entry = method = select_method(cls, named);
    return method;
}

typedef enum { STATIC, SPECIAL, VIRTUAL } call_kind;

/* After a SPECIAL call, the method's own instructions check the class of its receiver. */
ALWAYS_INLINE void invoke(registers *r, size_t index, call_kind kind)
{
    const java_method *method = member(r, index, kind == STATIC);
    for (size_t i = method->argument_slots; i-- > 0;)
        expect(r, *--r->top, method->argument_tags[i]);
    if (kind != STATIC)
        non_null(r->thread, reference_in(*r->top));
    if (kind == VIRTUAL)
        method = dispatch(r, method, reference_in(*r->top));
    if (RARELY(!method->code)) {
        value result = call_native(r->thread, method, r->top);
        if (method->result != TAG_VOID)
            push(r, method->result, result);
        return;
    }
    java_frame *frame = push_frame(r->thread, method, r->top, r->next_pc);
    resume(r, frame, method->code, frame->top);
    tn_poll(r->thread->heap);
}

ALWAYS_INLINE void leave(registers *r, slot_tag tag)
{
    static const uint8_t return_to_c = OPCODE_COUNT; /* leads out of the loop */
    const java_frame *frame = r->frame;
    if (RARELY(frame->method->result != tag))
        throw_misuse(r->thread, "the method returns another type");
    value result = tag == TAG_VOID ? (value){0} : pop(r, tag);
    pop_frame(r->thread);
    if (RARELY(!frame->return_address)) {
        r->thread->result = result;
        r->next_pc = &return_to_c;
        return;
    }
    resume(r, r->frame + 1, frame->return_address, frame->locals);
    if (tag != TAG_VOID)
        push(r, tag, result);
}

/* ---- The loop ---- */

/* Each instruction ends in a jump of its own to the next, which the processor predicts far better
 * than one switch. With a step hook, every opcode leads to the hook first. */
#define AS_LABEL(name, form, action) &&do_##name,
#define AS_HOOK(name, form, action) &&hook,
#define AS_CODE(name, form, action)                                                          \
    do_##name:                                                                               \
    {                                                                                        \
        __attribute__((unused)) int32_t operand = operand_at(r->pc, OP_##name, FORM_##form); \
        r->frame->pc = r->pc;                                                                \
        r->frame->top = r->top;                                                              \
        r->next_pc = r->pc + form_length(FORM_##form);                                       \
        action;                                                                              \
        r->pc = r->next_pc;                                                                  \
        goto *table[*r->pc];                                                                 \
    }

// NOLINTNEXTLINE(readability-function-size): the statements are those of the macros.
void INTERPRET(java_thread *thread, void *unused)
{
    static const char no_invokedynamic[] =
        "the stepper has no invokedynamic: write an anonymous class in place of a lambda";
    static const void *const labels[] = {INSTRUCTIONS(AS_LABEL) && done};
    static const void *const hooks[] = {INSTRUCTIONS(AS_HOOK) && done};
    const void *const *table = vm.options.on_step ? hooks : labels;
    java_frame *frame = thread->frame;
    registers state = {thread, frame, frame->pc, NULL, frame->locals, frame->top, TN_CURSOR_INIT};
    registers *r = &state;
    (void)unused;
    goto *table[*r->pc];

    INSTRUCTIONS(AS_CODE)
hook:
    r->frame->pc = r->pc;
    r->frame->top = r->top;
    vm.options.on_step(thread);
    goto *labels[*r->pc];
done:
    tn_cursor_release(thread->heap, &r->cursor);
}
