/* Reads any bytes as a GC log, and reports on it. The collections must come out in order, and
 * nothing from the log may become markup or a control character. */
#include "report/report.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_report(const gc_log *log, bool with_page)
{
    g_autoptr(analysis) run = analyse(log);
    for (size_t i = 1; i < run->count; i++) {
        g_assert(run->steps[i].gc->number > run->steps[i - 1].gc->number);
        g_assert(run->steps[i].at >= run->steps[i - 1].at);
    }
    g_autofree char *summary = report_summary(run);
    g_assert(!strpbrk(summary, "\033\r\a") && !strstr(summary, "nan") && !strstr(summary, "inf"));
    if (!with_page)
        return;
    g_autofree char *html = page_finish(report_page(run));
    g_assert(strstr(html, "<script") == strstr(html, "<script id=charts"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(gc_log) log = gc_log_parse((const char *)data, size, &error);
    g_assert(!log != !error);
    if (log && log->collections->len > 0)
        check_report(log, size % 8 == 0); /* Pages are slow. */
    return 0;
}
