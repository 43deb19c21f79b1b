/* From data to text. Nothing here allocates, so nothing needs a root. */
#include <inttypes.h>

#include "scheme.h"

/* The pairs and vectors that are being printed, innermost first. */
typedef struct path {
    value container;
    unsigned depth;
    const struct path *outer;
} path;

static void print_within(FILE *out, value v, print_style style, const path *outer);

static void print_string(FILE *out, const string *text, print_style style)
{
    if (style == DISPLAY) {
        fwrite(text->chars, 1, text->length, out);
        return;
    }
    putc('"', out);
    for (size_t i = 0; i < text->length; i++) {
        char c = text->chars[i];
        if (c == '"' || c == '\\' || c == '\n')
            putc('\\', out);
        putc(c == '\n' ? 'n' : c, out);
    }
    putc('"', out);
}

static void print_list(FILE *out, value list, print_style style, const path *here)
{
    value tortoise = list;
    for (size_t i = 0; type_of(list) == PAIR; i++) {
        putc(i == 0 ? '(' : ' ', out);
        print_within(out, car(list), style, here);
        list = cdr(list);
        if (i % 2 == 1)
            tortoise = cdr(tortoise);
        if (list == tortoise) {
            fputs(" ...)", out);
            return;
        }
    }
    if (list != NIL) {
        fputs(" . ", out);
        print_within(out, list, style, here);
    }
    putc(')', out);
}

static void print_vector(FILE *out, const vector *elements, print_style style, const path *here)
{
    fputs("#(", out);
    for (size_t i = 0; i < elements->length; i++) {
        if (i > 0)
            putc(' ', out);
        print_within(out, elements->items[i], style, here);
    }
    putc(')', out);
}

/* What contains itself, or lies too deep, comes out as dots. */
static void print_container(FILE *out, value v, print_style style, const path *outer)
{
    const path here = {v, outer ? outer->depth + 1 : 0, outer};
    while (outer && outer->container != v)
        outer = outer->outer;
    if (outer || here.depth == MAX_DEPTH)
        fputs("...", out);
    else if (type_of(v) == PAIR)
        print_list(out, v, style, &here);
    else
        print_vector(out, as_vector(v), style, &here);
}

static void print_within(FILE *out, value v, print_style style, const path *outer)
{
    static const char *const constants[] = {"()", "#f", "#t", "#<nothing>"};
    switch (type_of(v)) {
    case PAIR:
    case VECTOR:
        print_container(out, v, style, outer);
        break;
    case STRING:
        print_string(out, as_string(v), style);
        break;
    case SYMBOL:
        print_string(out, as_string(as_symbol(v)->name), DISPLAY);
        break;
    case INTEGER:
        fprintf(out, "%" PRId64, as_integer(v));
        break;
    case CONSTANT:
        fputs(constants[v >> TAG_BITS], out);
        break;
    default:
        fputs(type_of(v) == KEYWORD ? "#<keyword>" : "#<procedure>", out);
    }
}

void print(FILE *out, value v, print_style style)
{
    print_within(out, v, style, NULL);
}
