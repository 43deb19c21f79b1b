/* The procedures that are written in C. Their arguments lie on the interpreter's stack, which is a
 * root, so `arg[i]` is still right after an allocation. */
#include <inttypes.h>
#include <string.h>

#include "scheme.h"

static value boolean(bool truth)
{
    return truth ? TRUE : FALSE;
}

/* An integer from 0 up to, but without, `limit`. */
static size_t index_below(size_t limit, value v)
{
    if (as_integer(v) < 0 || (size_t)as_integer(v) >= limit)
        fail(v, "out of range");
    return (size_t)as_integer(v);
}

/* ---- Numbers: two of 63 bits can be added in 64 ---- */

static value add(const value *arg)
{
    return integer(as_integer(arg[0]) + as_integer(arg[1]));
}

static value subtract(const value *arg)
{
    return integer(as_integer(arg[0]) - as_integer(arg[1]));
}

static value multiply(const value *arg)
{
    int64_t product = 0;
    bool overflows = __builtin_mul_overflow(as_integer(arg[0]), as_integer(arg[1]), &product);
    return integer(overflows ? INT64_MAX : product);
}

static value divide(const value *arg)
{
    int64_t divisor = as_integer(arg[1]);
    if (divisor == 0)
        fail(ABSENT, "division by zero");
    return integer(as_integer(arg[0]) / divisor);
}

static value is_equal(const value *arg)
{
    return boolean(as_integer(arg[0]) == as_integer(arg[1]));
}

static value is_less(const value *arg)
{
    return boolean(as_integer(arg[0]) < as_integer(arg[1]));
}

/* ---- Pairs and vectors ---- */

static value make_pair(const value *arg)
{
    return cons(arg[0], arg[1]);
}

static value get_car(const value *arg)
{
    return car(arg[0]);
}

static value get_cdr(const value *arg)
{
    return cdr(arg[0]);
}

static value set_car(const value *arg)
{
    store(arg[0], &as_pair(arg[0])->car, arg[1]);
    return NOTHING;
}

static value set_cdr(const value *arg)
{
    store(arg[0], &as_pair(arg[0])->cdr, arg[1]);
    return NOTHING;
}

static value make_vector(const value *arg)
{
    return new_vector(index_below(SIZE_MAX, arg[0]), arg[1]);
}

static value vector_length(const value *arg)
{
    return integer((int64_t)as_vector(arg[0])->length);
}

static value *vector_slot(const value *arg)
{
    vector *elements = as_vector(arg[0]);
    return &elements->items[index_below(elements->length, arg[1])];
}

static value vector_ref(const value *arg)
{
    return *vector_slot(arg);
}

static value vector_set(const value *arg)
{
    store(arg[0], vector_slot(arg), arg[2]);
    return NOTHING;
}

static value vector_reverse(const value *arg)
{
    vector *elements = as_vector(arg[0]);
    for (size_t low = 0, high = elements->length; low + 1 < high; low++, high--) {
        value item = elements->items[low];
        elements->items[low] = elements->items[high - 1];
        elements->items[high - 1] = item;
    }
    tn_touch(vm.thread, reference_of(arg[0])); /* one barrier for all those assignments */
    return NOTHING;
}

static value vector_grow(const value *arg)
{
    size_t length = as_vector(arg[0])->length;
    value grown = new_vector(index_below(SIZE_MAX, arg[1]), FALSE);
    if (!tn_array_copy(vm.thread, reference_of(grown), 0, reference_of(arg[0]), 0, length))
        fail(arg[1], "shorter than the vector");
    return grown;
}

/* ---- Strings and symbols ---- */

static value string_length(const value *arg)
{
    return integer((int64_t)as_string(arg[0])->length);
}

static value is_same_string(const value *arg)
{
    const string *left = as_string(arg[0]);
    const string *right = as_string(arg[1]);
    return boolean(left->length == right->length &&
                   memcmp(left->chars, right->chars, left->length) == 0);
}

static value string_append(const value *arg)
{
    size_t left = as_string(arg[0])->length;
    size_t right = as_string(arg[1])->length;
    value joined = new_string(NULL, left + right);
    memcpy(as_string(joined)->chars, as_string(arg[0])->chars, left);
    memcpy(as_string(joined)->chars + left, as_string(arg[1])->chars, right);
    return joined;
}

static value substring(const value *arg)
{
    size_t end = index_below(as_string(arg[0])->length + 1, arg[2]);
    size_t start = index_below(end + 1, arg[1]);
    value part = new_string(NULL, end - start);
    memcpy(as_string(part)->chars, as_string(arg[0])->chars + start, end - start);
    return part;
}

static value number_to_string(const value *arg)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, as_integer(arg[0]));
    return new_string(digits, (size_t)length);
}

static value string_to_symbol(const value *arg)
{
    return intern(arg[0]);
}

static value symbol_to_string(const value *arg)
{
    return as_symbol(arg[0])->name;
}

/* ---- The rest ---- */

static value is_same(const value *arg)
{
    return boolean(arg[0] == arg[1]);
}

static value type_number(const value *arg)
{
    return integer(type_of(arg[0]) == PRIMITIVE ? CLOSURE : type_of(arg[0]));
}

static value display_value(const value *arg)
{
    print(stdout, arg[0], DISPLAY);
    return NOTHING;
}

static value write_value(const value *arg)
{
    print(stdout, arg[0], WRITE);
    return NOTHING;
}

static value raise_error(const value *arg)
{
    const string *message = as_string(arg[0]);
    vm.primitive = NULL;
    fail(arg[1], "%.*s", (int)message->length, message->chars);
}

static value collect_garbage(const value *arg)
{
    (void)arg;
    tn_collect(vm.thread, TN_COLLECT_FULL);
    return NOTHING;
}

static value count_symbols(const value *arg)
{
    (void)arg;
    return integer((int64_t)symbol_count());
}

typedef struct {
    const char *name;
    value (*run)(const value *arg);
    size_t arity;
    enum { EXACTLY, OR_MORE } count; /* (+ a b c) is (+ (+ a b) c) */
} primitive;

static const primitive primitives[] = {
    {"+", add, 2, OR_MORE},
    {"-", subtract, 2, OR_MORE},
    {"*", multiply, 2, OR_MORE},
    {"quotient", divide, 2, EXACTLY},
    {"=", is_equal, 2, EXACTLY},
    {"<", is_less, 2, EXACTLY},
    {"cons", make_pair, 2, EXACTLY},
    {"car", get_car, 1, EXACTLY},
    {"cdr", get_cdr, 1, EXACTLY},
    {"set-car!", set_car, 2, EXACTLY},
    {"set-cdr!", set_cdr, 2, EXACTLY},
    {"make-vector", make_vector, 2, EXACTLY},
    {"vector-length", vector_length, 1, EXACTLY},
    {"vector-ref", vector_ref, 2, EXACTLY},
    {"vector-set!", vector_set, 3, EXACTLY},
    {"vector-reverse!", vector_reverse, 1, EXACTLY},
    {"vector-grow", vector_grow, 2, EXACTLY},
    {"string-length", string_length, 1, EXACTLY},
    {"string=?", is_same_string, 2, EXACTLY},
    {"string-append", string_append, 2, OR_MORE},
    {"substring", substring, 3, EXACTLY},
    {"number->string", number_to_string, 1, EXACTLY},
    {"string->symbol", string_to_symbol, 1, EXACTLY},
    {"symbol->string", symbol_to_string, 1, EXACTLY},
    {"eq?", is_same, 2, EXACTLY},
    {"type-number", type_number, 1, EXACTLY},
    {"display", display_value, 1, EXACTLY},
    {"write", write_value, 1, EXACTLY},
    {"error", raise_error, 2, EXACTLY},
    {"collect-garbage", collect_garbage, 0, EXACTLY},
    {"symbol-count", count_symbols, 0, EXACTLY},
};

void define_primitives(void)
{
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        define_builtin(primitives[i].name, TAGGED(i, TAG_PRIMITIVE));
}

value call_primitive(value which, value *arguments, size_t count)
{
    const primitive *callee = &primitives[which >> TAG_BITS];
    vm.primitive = callee->name;
    if (count < callee->arity || (count > callee->arity && callee->count == EXACTLY))
        fail(ABSENT, "takes %s%zu argument%s, not %zu", callee->count == OR_MORE ? "at least " : "",
             callee->arity, callee->arity == 1 ? "" : "s", count);
    value result = callee->run(arguments);
    for (size_t i = 1; i + callee->arity <= count; i++) {
        arguments[i] = result;
        result = callee->run(arguments + i);
    }
    vm.primitive = NULL;
    return result;
}
