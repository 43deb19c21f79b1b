/* A C program that links Tenure and then loads a C++ plug-in: the case in which a careless link to
 * jemalloc or libunwind would replace the host's malloc, operator new or unwinder. */
#include <dlfcn.h>
#include <err.h>
#include <string.h>

#include <tenure.h>

static void expect_provider(const char *symbol, const char *library)
{
    void *address = dlsym(RTLD_DEFAULT, symbol);
    Dl_info provider;
    if (!address || !dladdr(address, &provider))
        errx(1, "nothing provides %s", symbol);
    if (!strstr(provider.dli_fname, library))
        errx(1, "%s comes from %s", symbol, provider.dli_fname);
}

int main(int argc, char **argv)
{
    tn_error error;
    tn_heap *heap = tn_heap_create(NULL, &error);
    if (!heap)
        errx(1, "%s", error.message);
    tn_collect(tn_attach(heap), TN_COLLECT_FULL);

    void *plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!plugin)
        errx(1, "usage: host PLUGIN: %s", dlerror());
    expect_provider("malloc", "libc.so");
    expect_provider("free", "libc.so");
    expect_provider("_Znwm", "libstdc++.so"); /* operator new */
    expect_provider("_Unwind_RaiseException", "libgcc_s.so");

    int (*count_unwindings)(void);
    void *address = dlsym(plugin, "count_unwindings");
    memcpy(&count_unwindings, &address, sizeof address);
    if (count_unwindings() != 3)
        errx(1, "a destructor was skipped");
    tn_heap_destroy(heap);
    return 0;
}
