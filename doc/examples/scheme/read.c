/* From text to data. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "scheme.h"

enum { MAX_TOKEN = 1 << 16 };

/* What read_item() returns for punctuation. */
#define CLOSE TAGGED(5, TAG_CONSTANT)
#define DOT TAGGED(6, TAG_CONSTANT)

static char token[MAX_TOKEN + 1];

static value read_item(source *in);

static int peek(source *in)
{
    return ungetc(getc(in->file), in->file);
}

static int take(source *in)
{
    int c = getc(in->file);
    in->line += c == '\n';
    return c;
}

static void skip_blanks(source *in)
{
    for (bool comment = false; peek(in) != EOF; take(in)) {
        comment = peek(in) == ';' || (comment && peek(in) != '\n');
        if (!comment && !isspace(peek(in)))
            return;
    }
}

static void add_to_token(size_t *length, int c)
{
    if (*length == MAX_TOKEN)
        fail(ABSENT, "a string or name is longer than %d bytes", MAX_TOKEN);
    token[(*length)++] = (char)c;
}

static value read_string(source *in)
{
    size_t length = 0;
    for (int c; (c = take(in)) != '"'; add_to_token(&length, c)) {
        if (c == EOF)
            fail(ABSENT, "a string is never closed");
        if (c != '\\')
            continue;
        c = take(in);
        if (c == 'n')
            c = '\n';
        else if (c != '"' && c != '\\')
            fail(ABSENT, "the only escapes are \\n, \\\" and \\\\");
    }
    return new_string(token, length);
}

static value require_datum(value item)
{
    if (item == ABSENT)
        fail(ABSENT, "the input ends inside an expression");
    if (item == CLOSE || item == DOT)
        fail(ABSENT, "unexpected %c", item == CLOSE ? ')' : '.');
    return item;
}

static value read_list(source *in)
{
    value before_first = cons(NIL, NIL);
    value last = before_first;
    TN_ROOT_VALUE(vm.thread, before_first);
    TN_ROOT_VALUE(vm.thread, last);
    value item;
    while ((item = read_item(in)) != CLOSE && (item != DOT || last == before_first)) {
        value next = cons(require_datum(item), NIL);
        store(last, &as_pair(last)->cdr, next);
        last = next;
    }
    if (item == DOT) {
        value rest = require_datum(read_item(in));
        store(last, &as_pair(last)->cdr, rest);
        if (read_item(in) != CLOSE)
            fail(ABSENT, "one datum and a ) must follow a dot");
    }
    return cdr(before_first);
}

static value read_quoted(source *in)
{
    value rest = cons(require_datum(read_item(in)), NIL);
    TN_ROOT_VALUE(vm.thread, rest);
    value quote = intern_text("quote");
    return cons(quote, rest);
}

static value read_atom(source *in, int first)
{
    size_t length = 0;
    add_to_token(&length, first);
    while (peek(in) != EOF && !isspace(peek(in)) && !strchr("()'\";", peek(in)))
        add_to_token(&length, take(in));
    token[length] = '\0';
    if (strcmp(token, "\xEF\xBB\xBF") == 0) /* a byte order mark */
        return read_item(in);
    if (strcmp(token, ".") == 0)
        return DOT;
    if (strcmp(token, "#t") == 0 || strcmp(token, "#f") == 0)
        return token[1] == 't' ? TRUE : FALSE;
    char *end = NULL;
    long long number = strtoll(token, &end, 10);
    if (end == token + length)
        return integer(number);
    if (first == '#' || isdigit(first))
        fail(new_string(token, length), "not an integer, a boolean or a name");
    return intern(new_string(token, length));
}

static value read_item(source *in)
{
    skip_blanks(in);
    descend();
    int c = take(in);
    value item = c == EOF    ? ABSENT
                 : c == ')'  ? CLOSE
                 : c == '('  ? read_list(in)
                 : c == '\'' ? read_quoted(in)
                 : c == '"'  ? read_string(in)
                             : read_atom(in, c);
    vm.depth--;
    return item;
}

value read_datum(source *in)
{
    skip_blanks(in);
    in->datum_line = in->line;
    value item = read_item(in);
    return item == ABSENT ? item : require_datum(item);
}
