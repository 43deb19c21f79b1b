/* Uses the shared library as a foreign-function interface does: through dlopen alone. It closes the
 * library while a thread is still attached, whose exit then calls into it. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <string.h>

#define TN_NO_INLINE
#include <tenure.h>

#define FIND(library, function)              \
    __typeof__(&(function)) call_##function; \
    find(library, #function, &call_##function)

static void find(void *library, const char *name, void *function_pointer)
{
    void *address = dlsym(library, name);
    if (!address)
        errx(1, "%s", dlerror());
    memcpy(function_pointer, &address, sizeof address);
}

static void *use_and_close(void *library)
{
    FIND(library, tn_heap_create);
    FIND(library, tn_attach);
    FIND(library, tn_class_define);
    FIND(library, tn_new);
    FIND(library, tn_heap_stats);

    tn_error error;
    tn_heap *heap = call_tn_heap_create(&(tn_config){.flags = "-Xmx4m"}, &error);
    if (!heap)
        errx(1, "%s", error.message);
    tn_thread *thread = call_tn_attach(heap);
    const tn_class *cls = call_tn_class_define(thread, &(tn_layout){.name = "Box", .size = 56});
    for (int i = 0; i < 200000; i++) {
        if (!call_tn_new(thread, cls))
            errx(1, "allocation %d failed", i);
    }
    tn_stats stats;
    call_tn_heap_stats(heap, &stats);
    if (stats.young_collections == 0)
        errx(1, "nothing was collected");
    dlclose(library);
    return NULL;
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        errx(1, "usage: loader LIBRARY: %s", dlerror());
    pthread_t thread;
    return pthread_create(&thread, NULL, use_and_close, library) || pthread_join(thread, NULL);
}
