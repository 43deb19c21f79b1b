/* A virtual clock for tenure-tune, which only tune-mimic's runs advance. So what the tuner measures
 * and recommends does not depend on the machine's speed or load. */
#include <glib.h>
#include <sys/wait.h>
#include <unistd.h>

/* rules.mk links with --wrap for both. */
typeof(g_get_monotonic_time) get_virtual_time __asm__("__wrap_g_get_monotonic_time");
typeof(waitid) call_real_waitid __asm__("__real_waitid");
typeof(waitid) wait_and_advance_clock __asm__("__wrap_waitid");

static gint64 time_us;

gint64 get_virtual_time(void)
{
    return time_us;
}

/* Blocks until the child has exited or stopped. A stopped one hangs, for a second each call. */
int wait_and_advance_clock(idtype_t type, id_t child, siginfo_t *result, int options)
{
    siginfo_t state = {};
    call_real_waitid(type, child, &state, WEXITED | WSTOPPED | WNOWAIT);
    g_autofree char *duration_us = nullptr;
    if (state.si_code == CLD_STOPPED)
        time_us += G_USEC_PER_SEC;
    else if (g_file_get_contents("duration_us", &duration_us, nullptr, nullptr))
        time_us += g_ascii_strtoll(duration_us, nullptr, 10);
    unlink("duration_us");
    return call_real_waitid(type, child, result, options);
}
