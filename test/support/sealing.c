#include "sealing.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

static void protect(void *start, size_t size, int access)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uintptr_t first = ((uintptr_t)start + page - 1) / page * page;
    uintptr_t end = ((uintptr_t)start + size) / page * page;
    cr_assert_lt(first, end, "the range holds no whole page");
    cr_assert_eq(mprotect((void *)first, end - first, access), 0);
}

void seal(void *start, size_t size)
{
    protect(start, size, PROT_NONE);
}

void unseal(void *start, size_t size)
{
    protect(start, size, PROT_READ | PROT_WRITE);
}

static void (*wait_before_access)(void);

static void handle_fault(int, siginfo_t *fault, void *)
{
    size_t page = (size_t)getpagesize();
    wait_before_access();
    if (mprotect((void *)((uintptr_t)fault->si_addr / page * page), page, PROT_READ | PROT_WRITE))
        abort();
}

void unseal_on_access(void (*wait)(void))
{
    wait_before_access = wait;
    struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO};
    cr_assert_eq(sigaction(SIGSEGV, &action, nullptr), 0);
}
