/* Checks the shape of a method's code, once, when its class is parsed.
 *
 * Invariant [well-formed]: control reaches only whole, known instructions of the method, whose
 * operands name locals that exist and constants of the right kind. The interpreter relies on this.
 * What the slots hold is checked as the code runs. */
#include "bytecode.h"

#include <string.h>

#define AS_FACTS(name, form, action) {#name, FORM_##form},
const instruction_facts instructions[OPCODE_COUNT] = {INSTRUCTIONS(AS_FACTS)};

/* ---- Switches ---- */

/* Both kinds start with the default offset, and have the first case's offset 12 bytes on. */
static const uint8_t *switch_table(const java_method *method, const uint8_t *pc)
{
    return method->code + (pc - method->code + 4) / 4 * 4;
}

static int64_t case_count(const uint8_t *pc, const uint8_t *table)
{
    int64_t first = s4_at(table + 4);
    return *pc == OP_lookupswitch ? first : s4_at(table + 8) - first + 1;
}

int32_t switch_offset(const java_method *method, const uint8_t *pc, int32_t key)
{
    const uint8_t *table = switch_table(method, pc);
    int64_t count = case_count(pc, table);
    if (*pc == OP_tableswitch) {
        int64_t index = (int64_t)key - s4_at(table + 4);
        return s4_at(index >= 0 && index < count ? table + 12 + 4 * index : table);
    }
    for (const uint8_t *pair = table + 8; count-- > 0; pair += 8)
        if (s4_at(pair) == key)
            return s4_at(pair + 4);
    return s4_at(table);
}

/* ---- Checking ---- */

typedef struct {
    java_thread *thread;
    const java_method *method;
    const uint8_t *pc;
    uint8_t starts[(UINT16_MAX + 1) / 8]; /* a bit for each byte that begins an instruction */
} checker;

static void require(const checker *c, bool condition, const char *complaint)
{
    const java_member *method = &c->method->member;
    if (!condition)
        throw_new(c->thread, "VerifyError", "%s.%s%s at pc %td: %s",
                  dotted(method->holder->name).text, method->name, method->descriptor,
                  c->pc - c->method->code, complaint);
}

static size_t checked_length(const checker *c)
{
    static const char cut_short[] = "the instruction runs past the end of the code";
    const uint8_t *pc = c->pc;
    int64_t room = c->method->code + c->method->code_size - pc;
    require(c, *pc < OPCODE_COUNT, "unknown opcode");
    int64_t length = (int64_t)form_length(instructions[*pc].form);
    if (*pc == OP_wide && length <= room && pc[1] == OP_iinc)
        length += 2;
    if (instructions[*pc].form == FORM_SWITCH) {
        const uint8_t *table = switch_table(c->method, pc);
        length = table - pc + (*pc == OP_tableswitch ? 12 : 8);
        require(c, length <= room, cut_short);
        require(c, case_count(pc, table) >= 0, "the switch has a negative number of cases");
        length += case_count(pc, table) * (*pc == OP_tableswitch ? 4 : 8);
    }
    require(c, length <= room, cut_short);
    return (size_t)length;
}

static void check_target(const checker *c, int64_t offset)
{
    int64_t target = c->pc - c->method->code + offset;
    require(c,
            target >= 0 && target < c->method->code_size && c->starts[target / 8] >> target % 8 & 1,
            "the target is not an instruction");
}

static void check_operands(const checker *c)
{
    enum {
        LOADABLE =
            1 << CONSTANT_INTEGER | 1 << CONSTANT_FLOAT | 1 << CONSTANT_STRING | 1 << CONSTANT_CLASS
    };
    static const uint32_t constants_for[FORM_SWITCH + 1] = {
        [FORM_NEAR_CONSTANT] = LOADABLE,
        [FORM_CONSTANT] = LOADABLE,
        [FORM_LONG_CONSTANT] = 1 << CONSTANT_LONG | 1 << CONSTANT_DOUBLE,
        [FORM_CLASS] = 1 << CONSTANT_CLASS,
        [FORM_DIMENSIONS] = 1 << CONSTANT_CLASS,
        [FORM_FIELD] = 1 << CONSTANT_FIELD,
        [FORM_METHOD] = 1 << CONSTANT_METHOD | 1 << CONSTANT_INTERFACE_METHOD,
        [FORM_INTERFACE_METHOD] = 1 << CONSTANT_INTERFACE_METHOD,
        [FORM_DYNAMIC] = 1 << CONSTANT_INVOKE_DYNAMIC,
    };
    const java_class *cls = c->method->member.holder;
    const uint8_t *pc = c->pc;
    operand_form form = instructions[*pc].form;
    int32_t operand = operand_at(pc, *pc, form);
    if (constants_for[form])
        require(c,
                operand < cls->constant_count &&
                    constants_for[form] >> cls->constants[operand].tag & 1,
                "the constant is missing or of the wrong kind");
    if (form == FORM_DIMENSIONS)
        require(c, pc[3] > 0 && pc[3] <= strspn(text_of(cls, operand), "["),
                "the array has no such dimension");
    if (form == FORM_ELEMENT_TYPE)
        require(c, operand != TYPE_NONE, "unknown element type");
    if (form == FORM_WIDE)
        require(c, pc[1] == OP_iinc || (pc[1] <= OP_ret && instructions[pc[1]].form == FORM_LOCAL),
                "the instruction has no wide form");
    if (form == FORM_IMPLIED_LOCAL || form == FORM_LOCAL || form == FORM_INCREMENT ||
        form == FORM_WIDE) {
        char type = instructions[pc[form == FORM_WIDE]].name[0];
        require(c, operand + (type == 'l' || type == 'd') < c->method->max_locals,
                "the local is beyond max_locals");
    }
    if (form == FORM_BRANCH || form == FORM_FAR_BRANCH)
        check_target(c, operand);
    if (form == FORM_SWITCH) {
        const uint8_t *table = switch_table(c->method, pc);
        check_target(c, s4_at(table));
        for (int64_t i = 0; i < case_count(pc, table); i++)
            check_target(c, s4_at(table + 12 + i * (*pc == OP_tableswitch ? 4 : 8)));
    }
}

void check_code(java_thread *thread, const java_method *method)
{
    checker c = {.thread = thread, .method = method};
    const uint8_t *last = method->code, *end = method->code + method->code_size;
    for (c.pc = method->code; c.pc < end; c.pc += checked_length(&c)) {
        size_t at = (size_t)(c.pc - method->code);
        c.starts[at / 8] |= (uint8_t)(1 << at % 8);
        last = c.pc;
    }
    for (c.pc = method->code; c.pc < end; c.pc += checked_length(&c))
        check_operands(&c);

    c.pc = last;
    opcode op = last[*last == OP_wide];
    require(&c,
            op == OP_goto || op == OP_goto_w || op == OP_athrow ||
                (op >= OP_ret && op <= OP_return),
            "control falls off the end of the code");

    c.pc = method->code;
    for (size_t i = 0; i < method->handler_count; i++) {
        handler entry = handler_at(method, i);
        require(&c, method->max_stack > 0, "max_stack leaves no room for an exception");
        require(&c,
                !entry.catch_type ||
                    has_constant(method->member.holder, entry.catch_type, CONSTANT_CLASS),
                "a handler catches something that is not a class");
        check_target(&c, entry.target);
    }
}
