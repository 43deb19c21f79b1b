// Local roots in C++, where an exception ends a block too.
#include <tenure.h>

namespace
{
tn_thread *thread;
const tn_class *cell_class;
int deaths;

void count_death(void *, void *)
{
    deaths++;
}

void hold_and_throw(int depth)
{
    void *linked = tn_new(thread, cell_class);
    TN_ROOT(thread, linked);
    TN_ROOT_SCOPE(thread);
    void *pushed = tn_new_keeping(thread, cell_class, &linked, &linked);
    tn_root_push(thread, &pushed);
    if (depth > 1)
        hold_and_throw(depth - 1);
    tn_collect(thread, TN_COLLECT_FULL);
    if (deaths == 0)
        throw depth;
}
} // namespace

int main()
{
    tn_heap *heap = tn_heap_create(nullptr, nullptr);
    thread = tn_attach(heap);
    const tn_layout layout = {.name = "cell", .destroy = count_death};
    cell_class = tn_class_define(thread, &layout);
    int deaths_at_catch = 0;
    try {
        hold_and_throw(10);
    } catch (int) {
        tn_collect(thread, TN_COLLECT_FULL);
        deaths_at_catch = deaths;
    }
    tn_heap_destroy(heap);
    return deaths_at_catch != 20;
}
