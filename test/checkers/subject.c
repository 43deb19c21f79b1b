/* A runtime that runs under AddressSanitizer or valgrind. Its argument says what it does. */
#include <stdio.h>
#include <string.h>
#include <tenure.h>

typedef struct {
    size_t length;
    void *at[];
} array;

static tn_thread *thread;
static const tn_class *array_class;
static const array *volatile stale;

static array *bytes_of(void *reference)
{
    return tn_deref(reference);
}

static __attribute__((noinline)) size_t use_stale_pointer(void)
{
    return stale->length;
}

static bool read_after_collection(size_t length, bool rooted)
{
    void *reference = tn_new_array(thread, array_class, length);
    stale = bytes_of(reference);
    if (rooted)
        tn_global_new(thread, reference);
    tn_collect(thread, TN_COLLECT_YOUNG);
    return printf("%zu\n", use_stale_pointer()) > 0;
}

/* The verifier must be able to read the tombstone. */
static bool verify_stale_root(void)
{
    void *unrooted = tn_new_array(thread, array_class, 1);
    tn_collect(thread, TN_COLLECT_YOUNG);
    tn_global_new(thread, unrooted);
    return !tn_heap_verify(thread) && strstr(tn_last_error(thread)->message, "to a 'array'");
}

/* `children` has its address taken, so AddressSanitizer may move it off the stack. */
static void *new_tree(unsigned depth)
{
    void *children[2];
    for (size_t i = 0; i < 2; i++)
        children[i] = depth ? new_tree(depth - 1) : NULL;
    void *tree = tn_new_array(thread, array_class, 2);
    for (size_t i = 0; i < 2; i++)
        tn_array_fill(thread, tree, i, 1, &children[i]);
    return tree;
}

static size_t count_tree(void *tree)
{
    return tree ? 1 + count_tree(bytes_of(tree)->at[0]) + count_tree(bytes_of(tree)->at[1]) : 0;
}

int main(int argc, char **argv)
{
    const char *task = argc > 1 ? argv[1] : "";
    tn_config config = {.flags = argc > 2 ? argv[2] : NULL,
                        .ignore_environment = true,
                        .scan_stacks = strcmp(task, "scan") == 0};
    tn_error error;
    tn_heap *heap = tn_heap_create(&config, &error);
    if (!heap) {
        puts(error.message);
        return 2;
    }
    thread = tn_attach(heap);
    array_class = tn_class_define(
        thread, &(tn_layout){.name = "array", .size = sizeof(array), .element = TN_REF});
    bool passed = config.scan_stacks           ? count_tree(new_tree(10)) == 2047
                  : strcmp(task, "moved") == 0 ? read_after_collection(1, true)
                  : strcmp(task, "large") == 0 ? read_after_collection(10000, false)
                                               : verify_stale_root();
    tn_heap_destroy(heap);
    return !passed;
}
