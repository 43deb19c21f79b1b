/* The evaluator. Each eval() has two roots, which together are its task. The special forms use
 * `code` as their cursor, and so hardly need roots of their own. */
#include "scheme.h"

typedef struct {
    value code, scope;
} task;

/* A step returns this for "the task is now a call in tail position: go on with that". */
#define TAIL_CALL ABSENT

/* ---- Variables ---- */

/* The pair (name . value), or NIL if the name is global. */
static value find_binding(value name, value where)
{
    for (; where != NIL; where = as_scope(where)->parent)
        for (value rest = as_scope(where)->bindings; rest != NIL; rest = cdr(rest))
            if (car(car(rest)) == name)
                return car(rest);
    return NIL;
}

static value look_up(value name, value where)
{
    value binding = find_binding(name, where);
    value found = binding != NIL ? cdr(binding) : as_symbol(name)->global;
    if (found == ABSENT)
        fail(name, "unbound variable");
    return found;
}

static void define_global(value name, value v)
{
    bool first_time = as_symbol(name)->global == ABSENT;
    store(name, &as_symbol(name)->global, v);
    if (first_time) /* The symbol table is weak, and would forget it. */
        vm.defined = cons(name, vm.defined);
}

/* Binds a name in the task's innermost scope. */
static void define(const task *now, value name, value v)
{
    if (now->scope == NIL) {
        define_global(name, v);
        return;
    }
    value binding = cons(expect(SYMBOL, name), v);
    value bindings = cons(binding, as_scope(now->scope)->bindings);
    store(now->scope, &as_scope(now->scope)->bindings, bindings);
}

void define_builtin(const char *name, value v)
{
    define_global(intern_text(name), v);
}

/* ---- Special forms: each starts with `code` at its operands ---- */

static value take_operand(task *now)
{
    value operand = car(now->code);
    now->code = cdr(now->code);
    return operand;
}

static value eval_operand(task *now)
{
    return eval(take_operand(now), now->scope);
}

static value continue_with(task *now, value expression)
{
    now->code = expression;
    return TAIL_CALL;
}

static value run_quote(task *now)
{
    return car(now->code);
}

static value run_begin(task *now)
{
    while (cdr(now->code) != NIL)
        eval_operand(now);
    return continue_with(now, car(now->code));
}

static value run_if(task *now)
{
    if (eval_operand(now) == FALSE)
        take_operand(now);
    return now->code == NIL ? NOTHING : continue_with(now, car(now->code));
}

static value run_cond(task *now)
{
    for (; now->code != NIL; take_operand(now)) {
        if (list_length(car(now->code)) < 2)
            fail(car(now->code), "cond: a clause needs a test and a body");
        if (eval(car(car(now->code)), now->scope) != FALSE) {
            now->code = cdr(car(now->code));
            return run_begin(now);
        }
    }
    return NOTHING;
}

static value run_and(task *now)
{
    while (cdr(now->code) != NIL)
        if (eval_operand(now) == FALSE)
            return FALSE;
    return continue_with(now, car(now->code));
}

static value run_or(task *now)
{
    while (cdr(now->code) != NIL) {
        value result = eval_operand(now);
        if (result != FALSE)
            return result;
    }
    return continue_with(now, car(now->code));
}

static value run_lambda(task *now)
{
    return new_closure(car(now->code), cdr(now->code), now->scope);
}

static value run_define(task *now)
{
    if (type_of(car(now->code)) == PAIR) {
        value procedure = new_closure(cdr(car(now->code)), cdr(now->code), now->scope);
        define(now, car(car(now->code)), procedure);
    } else if (list_length(now->code) == 2) {
        value v = eval(car(cdr(now->code)), now->scope);
        define(now, car(now->code), v);
    } else {
        fail(car(now->code), "define: a variable takes one value");
    }
    return NOTHING;
}

static value run_set(task *now)
{
    value v = eval(car(cdr(now->code)), now->scope);
    value name = car(now->code);
    value binding = find_binding(name, now->scope);
    if (binding != NIL)
        store(binding, &as_pair(binding)->cdr, v);
    else if (as_symbol(name)->global != ABSENT)
        define_global(name, v);
    else
        fail(name, "set!: unbound variable");
    return NOTHING;
}

static value run_let(task *now)
{
    task outer = {take_operand(now), now->scope};
    TN_ROOT_VALUE(vm.thread, outer.code);
    TN_ROOT_VALUE(vm.thread, outer.scope);
    if (list_length(outer.code) < 0)
        fail(outer.code, "let: not a list of bindings");
    now->scope = new_scope(now->scope);
    for (; outer.code != NIL; take_operand(&outer)) {
        if (list_length(car(outer.code)) != 2)
            fail(car(outer.code), "let: a binding needs a name and a value");
        value v = eval(car(cdr(car(outer.code))), outer.scope);
        define(now, car(car(outer.code)), v);
    }
    return run_begin(now);
}

static const struct {
    const char *name;
    value (*run)(task *now);
    ptrdiff_t least, most; /* operands */
} keywords[] = {
    {"quote", run_quote, 1, 1},
    {"if", run_if, 2, 3},
    {"set!", run_set, 2, 2},
    {"begin", run_begin, 1, PTRDIFF_MAX},
    {"cond", run_cond, 1, PTRDIFF_MAX},
    {"and", run_and, 1, PTRDIFF_MAX},
    {"or", run_or, 1, PTRDIFF_MAX},
    {"lambda", run_lambda, 2, PTRDIFF_MAX},
    {"define", run_define, 2, PTRDIFF_MAX},
    {"let", run_let, 2, PTRDIFF_MAX},
};

void define_keywords(void)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        define_builtin(keywords[i].name, TAGGED(i, TAG_KEYWORD));
}

/* ---- Calls ---- */

static void push(value v)
{
    if (vm.top == vm.stack + STACK_SIZE)
        fail(ABSENT, "more than %d arguments are pending", STACK_SIZE);
    *vm.top++ = v;
}

/* `frame` is a closure on the stack, with its arguments above it. */
static void bind_arguments(task *now, const value *frame)
{
    const value *argument = frame + 1;
    now->code = as_closure(*frame)->parameters;
    now->scope = new_scope(as_closure(*frame)->scope);
    while (type_of(now->code) == PAIR && argument < vm.top)
        define(now, take_operand(now), *argument++);
    if (type_of(now->code) == SYMBOL) {
        value rest = NIL;
        while (vm.top > argument)
            rest = cons(*--vm.top, rest);
        define(now, now->code, rest);
    } else if (now->code != NIL || argument < vm.top) {
        fail(as_closure(*frame)->parameters, "too %s arguments for the parameters",
             argument < vm.top ? "many" : "few");
    }
}

static value call(task *now, value procedure)
{
    value *frame = vm.top;
    push(procedure);
    while (now->code != NIL)
        push(eval_operand(now));
    if (type_of(*frame) == PRIMITIVE) {
        value result = call_primitive(*frame, frame + 1, (size_t)(vm.top - frame) - 1);
        vm.top = frame;
        return result;
    }
    bind_arguments(now, frame);
    now->code = as_closure(*frame)->body;
    vm.top = frame;
    return run_begin(now);
}

static value step(task *now)
{
    if (type_of(now->code) == SYMBOL)
        return look_up(now->code, now->scope);
    if (type_of(now->code) != PAIR && now->code != NIL)
        return now->code;
    ptrdiff_t operands = list_length(now->code) - 1;
    if (operands < 0)
        fail(now->code, "not an expression");
    value head = eval_operand(now);
    if (type_of(head) != KEYWORD)
        return call(now, head);
    size_t which = head >> TAG_BITS;
    if (operands < keywords[which].least || operands > keywords[which].most)
        fail(now->code, "%s: wrong number of operands", keywords[which].name);
    return keywords[which].run(now);
}

value eval(value expression, value where)
{
    task now = {expression, where};
    TN_ROOT_VALUE(vm.thread, now.code);
    TN_ROOT_VALUE(vm.thread, now.scope);
    descend();
    value result = TAIL_CALL;
    while (result == TAIL_CALL)
        result = step(&now);
    vm.depth--;
    return result;
}
