/* The instruction set, and the decoding that the checker, the interpreter and the tracer share. */
#ifndef STEPPER_BYTECODE_H
#define STEPPER_BYTECODE_H

#include "vm.h"

/* Families of instructions with consecutive opcodes. Most differ by the type in their name. */
#define INTEGERS(X, name, form, action, argument)  \
    X(i##name, form, action(r, TAG_INT, argument)) \
    X(l##name, form, action(r, TAG_LONG, argument))
#define REALS(X, name, form, action, argument)       \
    X(f##name, form, action(r, TAG_FLOAT, argument)) \
    X(d##name, form, action(r, TAG_DOUBLE, argument))
#define VALUES(X, name, form, action, argument) \
    INTEGERS(X, name, form, action, argument)   \
    REALS(X, name, form, action, argument)      \
    X(a##name, form, action(r, TAG_REFERENCE, argument))
#define ARITHMETIC(X, name, of_integers, of_reals)        \
    INTEGERS(X, name, PLAIN, INTEGER_RESULT, of_integers) \
    REALS(X, name, PLAIN, REAL_RESULT, of_reals)
#define FOUR_LOCALS(X, name, action)   \
    X(name##_0, IMPLIED_LOCAL, action) \
    X(name##_1, IMPLIED_LOCAL, action) \
    X(name##_2, IMPLIED_LOCAL, action) \
    X(name##_3, IMPLIED_LOCAL, action)
#define LOCALS(X, name, action)                             \
    VALUES(X, name, LOCAL, action, operand)                 \
    FOUR_LOCALS(X, i##name, action(r, TAG_INT, operand))    \
    FOUR_LOCALS(X, l##name, action(r, TAG_LONG, operand))   \
    FOUR_LOCALS(X, f##name, action(r, TAG_FLOAT, operand))  \
    FOUR_LOCALS(X, d##name, action(r, TAG_DOUBLE, operand)) \
    FOUR_LOCALS(X, a##name, action(r, TAG_REFERENCE, operand))
#define ELEMENTS(X, name, action)                \
    X(i##name, PLAIN, action(r, TYPE_INT))       \
    X(l##name, PLAIN, action(r, TYPE_LONG))      \
    X(f##name, PLAIN, action(r, TYPE_FLOAT))     \
    X(d##name, PLAIN, action(r, TYPE_DOUBLE))    \
    X(a##name, PLAIN, action(r, TYPE_REFERENCE)) \
    X(b##name, PLAIN, action(r, TYPE_BYTE))      \
    X(c##name, PLAIN, action(r, TYPE_CHAR))      \
    X(s##name, PLAIN, action(r, TYPE_SHORT))
#define CONDITIONS(X, name, number)                         \
    X(name##eq, BRANCH, jump_if(r, (number) == 0, operand)) \
    X(name##ne, BRANCH, jump_if(r, (number) != 0, operand)) \
    X(name##lt, BRANCH, jump_if(r, (number) < 0, operand))  \
    X(name##ge, BRANCH, jump_if(r, (number) >= 0, operand)) \
    X(name##gt, BRANCH, jump_if(r, (number) > 0, operand))  \
    X(name##le, BRANCH, jump_if(r, (number) <= 0, operand))

/* In the order of the opcodes: X(name, the form of its operands, what it does). interpret.c runs
 * the actions, with `r` as its registers and `operand` from operand_at(). */
#define INSTRUCTIONS(X)                                                                          \
    X(nop, PLAIN, (void)0)                                                                       \
    X(aconst_null, PLAIN, push_reference(r, NULL))                                               \
    X(iconst_m1, PLAIN, push_integer(r, TAG_INT, -1))                                            \
    X(iconst_0, PLAIN, push_integer(r, TAG_INT, 0))                                              \
    X(iconst_1, PLAIN, push_integer(r, TAG_INT, 1))                                              \
    X(iconst_2, PLAIN, push_integer(r, TAG_INT, 2))                                              \
    X(iconst_3, PLAIN, push_integer(r, TAG_INT, 3))                                              \
    X(iconst_4, PLAIN, push_integer(r, TAG_INT, 4))                                              \
    X(iconst_5, PLAIN, push_integer(r, TAG_INT, 5))                                              \
    X(lconst_0, PLAIN, push_integer(r, TAG_LONG, 0))                                             \
    X(lconst_1, PLAIN, push_integer(r, TAG_LONG, 1))                                             \
    X(fconst_0, PLAIN, push_real(r, TAG_FLOAT, 0))                                               \
    X(fconst_1, PLAIN, push_real(r, TAG_FLOAT, 1))                                               \
    X(fconst_2, PLAIN, push_real(r, TAG_FLOAT, 2))                                               \
    X(dconst_0, PLAIN, push_real(r, TAG_DOUBLE, 0))                                              \
    X(dconst_1, PLAIN, push_real(r, TAG_DOUBLE, 1))                                              \
    X(bipush, BYTE, push_integer(r, TAG_INT, operand))                                           \
    X(sipush, SHORT, push_integer(r, TAG_INT, operand))                                          \
    X(ldc, NEAR_CONSTANT, push_constant(r, operand))                                             \
    X(ldc_w, CONSTANT, push_constant(r, operand))                                                \
    X(ldc2_w, LONG_CONSTANT, push_constant(r, operand))                                          \
    LOCALS(X, load, load_local)                                                                  \
    ELEMENTS(X, aload, load_element)                                                             \
    LOCALS(X, store, store_local)                                                                \
    ELEMENTS(X, astore, store_element)                                                           \
    X(pop, PLAIN, r->top = top_slots(r, 1))                                                      \
    X(pop2, PLAIN, r->top = top_slots(r, 2))                                                     \
    X(dup, PLAIN, duplicate(r, 1, 0))                                                            \
    X(dup_x1, PLAIN, duplicate(r, 1, 1))                                                         \
    X(dup_x2, PLAIN, duplicate(r, 1, 2))                                                         \
    X(dup2, PLAIN, duplicate(r, 2, 0))                                                           \
    X(dup2_x1, PLAIN, duplicate(r, 2, 1))                                                        \
    X(dup2_x2, PLAIN, duplicate(r, 2, 2))                                                        \
    X(swap, PLAIN, swap(r))                                                                      \
    ARITHMETIC(X, add, a + b, a + b)                                                             \
    ARITHMETIC(X, sub, a - b, a - b)                                                             \
    ARITHMETIC(X, mul, (a * b), (a * b))                                                         \
    ARITHMETIC(X, div, quotient(r, a, b), a / b)                                                 \
    ARITHMETIC(X, rem, a - b * quotient(r, a, b), fmod(a, b))                                    \
    X(ineg, PLAIN, push(r, TAG_INT, (value){.bits = -pop(r, TAG_INT).bits}))                     \
    X(lneg, PLAIN, push(r, TAG_LONG, (value){.bits = -pop(r, TAG_LONG).bits}))                   \
    X(fneg, PLAIN, push_real(r, TAG_FLOAT, -pop_real(r, TAG_FLOAT)))                             \
    X(dneg, PLAIN, push_real(r, TAG_DOUBLE, -pop_real(r, TAG_DOUBLE)))                           \
    INTEGERS(X, shl, PLAIN, shift, LEFT)                                                         \
    INTEGERS(X, shr, PLAIN, shift, RIGHT)                                                        \
    INTEGERS(X, ushr, PLAIN, shift, UNSIGNED_RIGHT)                                              \
    INTEGERS(X, and, PLAIN, INTEGER_RESULT, (a & b))                                             \
    INTEGERS(X, or, PLAIN, INTEGER_RESULT, a | b)                                                \
    INTEGERS(X, xor, PLAIN, INTEGER_RESULT, a ^ b)                                               \
    X(iinc, INCREMENT, increment(r, operand, (int8_t)r->pc[2]))                                  \
    X(i2l, PLAIN, push_integer(r, TAG_LONG, pop_int(r)))                                         \
    X(i2f, PLAIN, push_real(r, TAG_FLOAT, pop_int(r)))                                           \
    X(i2d, PLAIN, push_real(r, TAG_DOUBLE, pop_int(r)))                                          \
    X(l2i, PLAIN, push(r, TAG_INT, pop(r, TAG_LONG)))                                            \
    X(l2f, PLAIN, push_real(r, TAG_FLOAT, (float)pop(r, TAG_LONG).j))                            \
    X(l2d, PLAIN, push_real(r, TAG_DOUBLE, (double)pop(r, TAG_LONG).j))                          \
    X(f2i, PLAIN, push_integer(r, TAG_INT, saturate(pop_real(r, TAG_FLOAT), INT32_MAX)))         \
    X(f2l, PLAIN, push_integer(r, TAG_LONG, saturate(pop_real(r, TAG_FLOAT), INT64_MAX)))        \
    X(f2d, PLAIN, push_real(r, TAG_DOUBLE, pop_real(r, TAG_FLOAT)))                              \
    X(d2i, PLAIN, push_integer(r, TAG_INT, saturate(pop_real(r, TAG_DOUBLE), INT32_MAX)))        \
    X(d2l, PLAIN, push_integer(r, TAG_LONG, saturate(pop_real(r, TAG_DOUBLE), INT64_MAX)))       \
    X(d2f, PLAIN, push_real(r, TAG_FLOAT, pop_real(r, TAG_DOUBLE)))                              \
    X(i2b, PLAIN, push_integer(r, TAG_INT, (int8_t)pop_int(r)))                                  \
    X(i2c, PLAIN, push_integer(r, TAG_INT, (uint16_t)pop_int(r)))                                \
    X(i2s, PLAIN, push_integer(r, TAG_INT, (int16_t)pop_int(r)))                                 \
    X(lcmp, PLAIN, push_integer(r, TAG_INT, compare_integers(r, TAG_LONG)))                      \
    X(fcmpl, PLAIN, compare_reals(r, TAG_FLOAT, -1))                                             \
    X(fcmpg, PLAIN, compare_reals(r, TAG_FLOAT, 1))                                              \
    X(dcmpl, PLAIN, compare_reals(r, TAG_DOUBLE, -1))                                            \
    X(dcmpg, PLAIN, compare_reals(r, TAG_DOUBLE, 1))                                             \
    CONDITIONS(X, if, pop_int(r))                                                                \
    CONDITIONS(X, if_icmp, compare_integers(r, TAG_INT))                                         \
    X(if_acmpeq, BRANCH, jump_if(r, compare_integers(r, TAG_REFERENCE) == 0, operand))           \
    X(if_acmpne, BRANCH, jump_if(r, compare_integers(r, TAG_REFERENCE) != 0, operand))           \
    X(goto, BRANCH, jump(r, operand))                                                            \
    X(jsr, BRANCH, call_subroutine(r, operand))                                                  \
    X(ret, LOCAL, leave_subroutine(r, operand))                                                  \
    X(tableswitch, SWITCH, jump(r, switch_offset(r->frame->method, r->pc, pop_int(r))))          \
    X(lookupswitch, SWITCH, jump(r, switch_offset(r->frame->method, r->pc, pop_int(r))))         \
    X(ireturn, PLAIN, leave(r, TAG_INT))                                                         \
    X(lreturn, PLAIN, leave(r, TAG_LONG))                                                        \
    X(freturn, PLAIN, leave(r, TAG_FLOAT))                                                       \
    X(dreturn, PLAIN, leave(r, TAG_DOUBLE))                                                      \
    X(areturn, PLAIN, leave(r, TAG_REFERENCE))                                                   \
    X(return, PLAIN, leave(r, TAG_VOID))                                                         \
    X(getstatic, FIELD, get_field(r, member(r, operand, true), true))                            \
    X(putstatic, FIELD, put_field(r, member(r, operand, true), true))                            \
    X(getfield, FIELD, get_field(r, member(r, operand, false), false))                           \
    X(putfield, FIELD, put_field(r, member(r, operand, false), false))                           \
    X(invokevirtual, METHOD, invoke(r, operand, VIRTUAL))                                        \
    X(invokespecial, METHOD, invoke(r, operand, SPECIAL))                                        \
    X(invokestatic, METHOD, invoke(r, operand, STATIC))                                          \
    X(invokeinterface, INTERFACE_METHOD, invoke(r, operand, VIRTUAL))                            \
    X(invokedynamic, DYNAMIC, throw_with(r->thread, "BootstrapMethodError", no_invokedynamic))   \
    X(new, CLASS, create_object(r, resolved(r, operand)))                                        \
    X(newarray, ELEMENT_TYPE, create_array(r, operand, NULL))                                    \
    X(anewarray, CLASS, create_array(r, TYPE_REFERENCE, resolved(r, operand)))                   \
    X(arraylength, PLAIN, array_length(r))                                                       \
    X(athrow, PLAIN, throw_object(r))                                                            \
    X(checkcast, CLASS, check_cast(r, operand))                                                  \
    X(instanceof, CLASS, push_integer(r, TAG_INT, pop_reference(r) && was_instance(r, operand))) \
    X(monitorenter, PLAIN, use_monitor(r, tn_monitor_enter))                                     \
    X(monitorexit, PLAIN, use_monitor(r, tn_monitor_exit))                                       \
    X(wide, WIDE, widened(r, r->pc[1], operand))                                                 \
    X(multianewarray, DIMENSIONS, create_nested_arrays(r, resolved(r, operand), r->pc[3]))       \
    X(ifnull, BRANCH, jump_if(r, pop_reference(r) == NULL, operand))                             \
    X(ifnonnull, BRANCH, jump_if(r, pop_reference(r) != NULL, operand))                          \
    X(goto_w, FAR_BRANCH, jump(r, operand))                                                      \
    X(jsr_w, FAR_BRANCH, call_subroutine(r, operand))

#define AS_OPCODE(name, form, action) OP_##name,
typedef enum { INSTRUCTIONS(AS_OPCODE) OPCODE_COUNT } opcode;

/* What follows an opcode, grouped by the length of the instruction. */
typedef enum {
    FORM_PLAIN,
    FORM_IMPLIED_LOCAL,

    FORM_BYTE,
    FORM_LOCAL,
    FORM_NEAR_CONSTANT,
    FORM_ELEMENT_TYPE,

    FORM_SHORT,
    FORM_INCREMENT,
    FORM_BRANCH,
    FORM_CONSTANT,
    FORM_LONG_CONSTANT,
    FORM_CLASS,
    FORM_FIELD,
    FORM_METHOD,

    FORM_DIMENSIONS,
    FORM_WIDE, /* two more for iinc */

    FORM_INTERFACE_METHOD,
    FORM_DYNAMIC,
    FORM_FAR_BRANCH,
    FORM_SWITCH /* at least */
} operand_form;

ALWAYS_INLINE size_t form_length(operand_form form)
{
    return 1U + (form >= FORM_BYTE) + (form >= FORM_SHORT) + (form >= FORM_DIMENSIONS) +
           (form >= FORM_INTERFACE_METHOD);
}

typedef struct {
    const char *name;
    operand_form form;
} instruction_facts;

extern const instruction_facts instructions[OPCODE_COUNT];

/* The first operand of the instruction `op` at `pc`: a number, an offset from `pc`, a java_type,
 * or the index of a local or a constant. With constants for `op` and `form`, it is one load. */
ALWAYS_INLINE int32_t operand_at(const uint8_t *pc, opcode op, operand_form form)
{
    switch (form) {
    case FORM_PLAIN:
    case FORM_SWITCH:
        return 0;
    case FORM_IMPLIED_LOCAL:
        return (int32_t)(op - (op < OP_istore_0 ? OP_iload_0 : OP_istore_0)) % 4;
    case FORM_BYTE:
        return (int8_t)pc[1];
    case FORM_ELEMENT_TYPE:
        return pc[1] >= 4 && pc[1] <= 11 ? "ZCFDBSIJ"[pc[1] - 4] : TYPE_NONE;
    case FORM_LOCAL:
    case FORM_NEAR_CONSTANT:
    case FORM_INCREMENT:
        return pc[1];
    case FORM_SHORT:
    case FORM_BRANCH:
        return (int16_t)u2_at(pc + 1);
    case FORM_FAR_BRANCH:
        return s4_at(pc + 1);
    default:
        return u2_at(pc + (form == FORM_WIDE ? 2 : 1));
    }
}

/* Where the switch at `pc` goes for `key`, as an offset from `pc`. */
int32_t switch_offset(const java_method *method, const uint8_t *pc, int32_t key);

/* Throws VerifyError unless the code of `method` keeps [well-formed]. */
void check_code(java_thread *thread, const java_method *method);

#endif
