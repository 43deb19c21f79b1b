#include "toolkit/page.h"

#include "toolkit/program.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const unsigned char chart_library[] = {
#embed CHART_JS suffix(, 0)
};
static const unsigned char page_script[] = {
#embed "page.js" suffix(, 0)
};
static const unsigned char page_style[] = {
#embed "page.css" suffix(, 0)
};

static const char doctype[] = "<!DOCTYPE html>";

struct html_page {
    GString *html;
    json_t *charts;
    json_t *series, *points; /* the arrays of the latest chart and of its latest series */
};

html_page *page_new(const char *title, const char *subject)
{
    html_page *page = g_new0(html_page, 1);
    page->html = g_string_new(doctype);
    page->charts = json_array();
    page_add(page,
             "\n<html lang=en>\n<meta charset=utf-8>\n"
             "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
             "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
             "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
             "<title>%s: %s</title>\n",
             title, subject);
    g_string_append_printf(page->html, "<style>\n%s</style>\n", page_style);
    page_add(page, "<main>\n<header><h1>%s</h1><code>%s</code></header>\n", title, subject);
    return page;
}

void page_add(html_page *page, const char *markup, ...)
{
    va_list arguments;
    va_start(arguments, markup);
    g_autofree char *html = g_markup_vprintf_escaped(markup, arguments);
    va_end(arguments);
    g_string_append(page->html, html);
}

void page_figure(html_page *page, const char *name, const char *value)
{
    page_add(page, "<div><dt>%s</dt><dd>%s</dd></div>\n", name, value);
}

void page_advice(html_page *page, bool is_warning, const char *title, const char *text,
                 const char *flags)
{
    page_add(page, "<article class=%s><h3>%s</h3><p>%s</p>", is_warning ? "warning" : "good", title,
             text);
    g_auto(GStrv) words = g_strsplit(flags ? flags : "", " ", 0);
    for (char **word = words; *word; word++) /* A line must not break at a flag's own dash. */
        page_add(page, word == words ? "<code><span>%s</span>" : " <span>%s</span>", *word);
    page_add(page, flags ? "</code></article>\n" : "</article>\n");
}

static json_t *axis_json(axis along)
{
    return json_pack("{s:s?, s:i, s:b, s:f, s:f}", "title", along.title, "unit", along.unit,
                     "logarithmic", along.logarithmic, "from", along.from, "to", along.to);
}

void page_chart(html_page *page, const char *title, axis x, axis y)
{
    page_add(page,
             "<figure><figcaption>%s</figcaption>"
             "<div><canvas role=img aria-label=\"%s\"></canvas></div></figure>\n",
             title, title);
    page->series = json_array();
    json_array_append_new(page->charts, json_pack("{s:o, s:o, s:o}", "x", axis_json(x), "y",
                                                  axis_json(y), "series", page->series));
}

void page_series(html_page *page, const char *name, look style, colour ink)
{
    page->points = json_array();
    json_array_append_new(page->series, json_pack("{s:s, s:i, s:i, s:o}", "name", name, "look",
                                                  style, "colour", ink, "points", page->points));
}

void page_point(html_page *page, double x, double y, const char *note)
{
    g_autofree char *valid = note ? g_utf8_make_valid(note, -1) : NULL;
    if (isfinite(x) && isfinite(y))
        json_array_append_new(page->points, json_pack("[f, f, s*]", x, y, valid));
}

char *page_finish(html_page *page)
{
    g_autofree char *json = json_dumps(page->charts, JSON_COMPACT | JSON_REAL_PRECISION(9));
    g_autoptr(GString) data = g_string_new(json);
    g_string_replace(data, "<", "\\u003c", 0); /* or "</script>" in a note would end the data */
    g_string_append_printf(page->html,
                           "</main>\n<script id=charts type=application/json>%s</script>\n"
                           "<script>\n%s</script>\n<script>\n%s</script>\n</html>\n",
                           data->str, chart_library, page_script);
    char *html = g_utf8_make_valid(page->html->str, -1);
    g_string_free(page->html, true);
    json_decref(page->charts);
    g_free(page);
    return html;
}

static bool holds_other_data(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    char start[sizeof doctype] = "";
    bool other = fread(start, 1, sizeof start - 1, file) > 0 && strcmp(start, doctype) != 0;
    fclose(file);
    return other;
}

bool page_check_path(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    if (access(directory, W_OK | X_OK) != 0)
        return fail(error, "cannot write %s: %s; name another path with --output", path,
                    g_strerror(errno));
    if (!*path || (g_file_test(path, G_FILE_TEST_EXISTS) &&
                   (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || holds_other_data(path))))
        return fail(error, "will not replace '%s', which is not a page; name another with --output",
                    path);
    return true;
}

bool page_save(html_page *page, const char *path, GError **error)
{
    g_autofree char *html = page_finish(page);
    return g_file_set_contents(path, html, -1, error);
}
