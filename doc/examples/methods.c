/* Objects whose size varies: a compiler's buffer, and a method with constants and bytecodes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenure.h>

#include "check_result.h"

typedef struct {
    size_t length;
    uint8_t bytes[];
} buffer;

typedef struct {
    size_t size, constant_count;
    void *constants[]; /* followed by the bytecodes */
} method;

static const tn_layout buffer_layout = {TN_ARRAY_TYPE(buffer, bytes), .element = TN_I8};
static const tn_layout method_layout = {TN_ARRAY_TYPE(method, constants), .element = TN_REF,
                                        .length_offset = offsetof(method, constant_count),
                                        .has_raw_part = true,
                                        .size_offset = offsetof(method, size)};

static uint8_t *get_bytecodes(void *reference)
{
    method *bytes = tn_deref(reference);
    return (uint8_t *)&bytes->constants[bytes->constant_count];
}

static void compile_and_find_method(void)
{
    const tn_class *buffer_class = check_result(tn_class_define(thread, &buffer_layout));
    const tn_class *method_class = check_result(tn_class_define(thread, &method_layout));
    size_t code_size = 100;
    size_t constant_count = 2;

    void *code = check_result(tn_new_array(thread, buffer_class, 0));
    TN_ROOT(thread, code);
    for (size_t length = 0; length < code_size; length++) {
        code = check_result(tn_array_resize(thread, code, length + 1));
        ((buffer *)tn_deref(code))->bytes[length] = (uint8_t)length;
    }

    size_t size = sizeof(method) + constant_count * sizeof(void *) + code_size;
    void *compiled = check_result(tn_new_sized(thread, method_class, size, constant_count));
    memcpy(get_bytecodes(compiled), ((buffer *)tn_deref(code))->bytes, code_size);

    const uint8_t *instruction = get_bytecodes(compiled) + 42;
    method *running = tn_deref(check_result(tn_find_object(thread, instruction)));
    printf("bytecode %d is in a method of %zu bytes\n", *instruction, running->size);
}

int main(void)
{
    tn_error error;
    tn_heap *heap = tn_heap_create(NULL, &error);
    if (!heap) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    thread = check_result(tn_attach(heap));
    compile_and_find_method();
    tn_heap_destroy(heap);
    return 0;
}
