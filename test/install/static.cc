// Linked with plugin.cc and -static: the C++ unwinder must work with libunwind in the program.
#include <tenure.h>

extern "C" int count_unwindings();

int main()
{
    tn_heap *heap = tn_heap_create(nullptr, nullptr);
    tn_collect(tn_attach(heap), TN_COLLECT_FULL);
    int unwinding_count = count_unwindings();
    tn_heap_destroy(heap);
    return unwinding_count != 3;
}
