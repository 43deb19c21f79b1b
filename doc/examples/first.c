/* The least that a program needs: a search tree, with the C stack as its only root. */
#include <stdio.h>
#include <stdlib.h>
#include <tenure.h>

typedef struct tree {
    struct tree *left, *right;
    long key;
} tree;

static const tn_field tree_fields[] = {TN_FIELD(tree, left, TN_REF), TN_FIELD(tree, right, TN_REF)};
static const tn_layout tree_layout = {TN_TYPE(tree), .fields = tree_fields, .field_count = 2};

static tn_thread *thread;
static const tn_class *tree_class;

static void *checked(void *result)
{
    if (!result) {
        fprintf(stderr, "%s\n", thread ? tn_last_error(thread)->message : "out of memory");
        exit(1);
    }
    return result;
}

static tree *insert(tree *root, long key)
{
    if (!root) {
        root = checked(tn_new(thread, tree_class));
        root->key = key;
    } else if (key != root->key) {
        tree **side = key < root->key ? &root->left : &root->right;
        tn_store(thread, root, side, insert(*side, key));
    }
    return root;
}

static long count(const tree *root)
{
    return root ? count(root->left) + 1 + count(root->right) : 0;
}

int main(void)
{
    tn_error error;
    tn_heap *heap = tn_heap_create(&(tn_config){.scan_stacks = true}, &error);
    if (!heap) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    thread = checked(tn_attach(heap));
    tree_class = checked((void *)tn_class_define(thread, &tree_layout));

    tree *root = NULL;
    for (long i = 0; i < 5000; i++)
        root = insert(root, i * 1237 % 2003);
    printf("%ld keys\n", count(root));
    tn_heap_destroy(heap);
    return 0;
}
