/* A small Scheme on Tenure. It compiles unchanged with and without TN_USE_HANDLES.
 *
 * One rule runs through it. A function marked "may collect" keeps its own arguments alive, but
 * afterwards the caller's values are stale unless they are in a root, and so is any pointer that an
 * as_*() function gave. So `cons(a, cons(b, c))` is wrong: C may read `a` first. */
#ifndef SCHEME_H
#define SCHEME_H

#include <setjmp.h>
#include <stdio.h>
#include <tenure.h>

/* The low bits of a value say what the rest is:
 *
 *     xx1  a 63-bit integer        010  a constant
 *     000  a reference             100  a primitive's number      110  a keyword's number */
typedef tn_value value;

enum { TAG_BITS = 3, TAG_MASK = 7, TAG_CONSTANT = 2, TAG_PRIMITIVE = 4, TAG_KEYWORD = 6 };

static const tn_encoding encoding = {
    .tag_mask = TAG_MASK, .tag_min = 0, .tag_max = 0, .address_mask = UINT64_MAX};

#define TAGGED(number, tag) ((value)(number) << TAG_BITS | (tag))
#define NIL TAGGED(0, TAG_CONSTANT)
#define FALSE TAGGED(1, TAG_CONSTANT)
#define TRUE TAGGED(2, TAG_CONSTANT)
#define NOTHING TAGGED(3, TAG_CONSTANT) /* the result of what is done for its effect */
#define ABSENT TAGGED(4, TAG_CONSTANT)  /* no value at all: a program never sees it */

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The first six live in the heap, and each has a class. */
typedef enum {
    PAIR,
    STRING,
    SYMBOL,
    VECTOR,
    CLOSURE,
    SCOPE,
    INTEGER,
    CONSTANT,
    PRIMITIVE,
    KEYWORD
} type;

typedef struct {
    value car, cdr;
} pair;

typedef struct {
    size_t length;
    char chars[];
} string;

typedef struct {
    value name;
    value global; /* ABSENT until it is defined */
} symbol;

typedef struct {
    size_t length;
    value items[];
} vector;

typedef struct {
    value parameters, body, scope;
} closure;

typedef struct {
    value bindings; /* a list of (symbol . value) */
    value parent;   /* NIL stands for the global scope */
} scope;

enum { STACK_SIZE = 1 << 17, MAX_DEPTH = 10000 };

typedef struct {
    tn_heap *heap;
    tn_thread *thread;
    const tn_class *classes[SCOPE + 1];

    /* Roots */
    value defined;           /* a list of the symbols that have a global value */
    value stack[STACK_SIZE]; /* procedures and arguments of the calls in progress */
    value *top;

    unsigned depth;        /* of recursion in C */
    const char *primitive; /* the one that is running, or NULL */
    jmp_buf on_error;
} interpreter;

extern interpreter vm;

/* ---- objects.c ---- */

bool open_heap(tn_error *error);
void close_heap(void);

type type_of(value v);
value expect(type expected, value v); /* returns `v`, or fails */

/* These may collect. */
value cons(value first, value rest);
value new_string(const char *chars, size_t length); /* `chars` is outside the heap, or NULL */
value new_symbol(value name);
value new_vector(size_t length, value fill);
value new_closure(value parameters, value body, value outer);
value new_scope(value parent);

/* -1 unless it is a list that ends in NIL. */
ptrdiff_t list_length(value list);

static inline void *reference_of(value v)
{
    return (void *)(uintptr_t)v;
}

// clang-format off
static inline pair *as_pair(value v)       { return tn_deref(reference_of(expect(PAIR, v))); }
static inline string *as_string(value v)   { return tn_deref(reference_of(expect(STRING, v))); }
static inline symbol *as_symbol(value v)   { return tn_deref(reference_of(expect(SYMBOL, v))); }
static inline vector *as_vector(value v)   { return tn_deref(reference_of(expect(VECTOR, v))); }
static inline closure *as_closure(value v) { return tn_deref(reference_of(expect(CLOSURE, v))); }
static inline scope *as_scope(value v)     { return tn_deref(reference_of(expect(SCOPE, v))); }
static inline int64_t as_integer(value v)  { return (int64_t)expect(INTEGER, v) >> 1; }

static inline value car(value v) { return as_pair(v)->car; }
static inline value cdr(value v) { return as_pair(v)->cdr; }
// clang-format on

value integer(int64_t number); /* fails beyond 63 bits */

/* Every store into an object that is not new uses this, or is followed by tn_touch(). */
static inline void store(value owner, value *slot, value v)
{
    tn_store_encoded(vm.thread, reference_of(owner), slot, v, &encoding);
}

/* ---- symbols.c ---- */

value intern(value name);            /* may collect */
value intern_text(const char *name); /* may collect */
size_t symbol_count(void);
void sweep_symbols(tn_visitor *visitor, void *user);
void free_symbols(void);

/* ---- read.c and print.c ---- */

typedef struct {
    FILE *file;
    const char *name;
    unsigned line;
    unsigned datum_line; /* where the latest top-level datum began */
} source;

value read_datum(source *in); /* ABSENT at the end of the file; may collect */

typedef enum { DISPLAY, WRITE } print_style;
void print(FILE *out, value v, print_style style);

/* ---- eval.c and primitives.c: all may collect ---- */

value eval(value expression, value where);
void define_builtin(const char *name, value v);
void define_keywords(void);
void define_primitives(void);
value call_primitive(value which, value *arguments, size_t count);

/* ---- main.c ---- */

/* Reports an error, with `culprit` unless that is ABSENT, and returns to the top level. */
__attribute__((format(printf, 2, 3))) _Noreturn void fail(value culprit, const char *format, ...);

/* Counts one more level of recursion. The caller takes it off vm.depth again. */
void descend(void);

#endif
