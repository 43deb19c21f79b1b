/* One self-contained HTML page, with charts that Chart.js draws. All that is passed in is text. */
#ifndef TOOLKIT_PAGE_H
#define TOOLKIT_PAGE_H

#include <glib.h>
#include <stdbool.h>

typedef struct html_page html_page;

/* page.js gives these their formats, looks and colours, in this order. */
typedef enum { UNIT_COUNT, UNIT_BYTES, UNIT_SECONDS, UNIT_BYTES_PER_SECOND, UNIT_NAME } axis_unit;
typedef enum {
    DRAW_LINE,
    DRAW_AREA,
    DRAW_DASHES,
    DRAW_DOTS,
    DRAW_STAR,
    DRAW_BARS,
    DRAW_CURVE
} look;
typedef enum { BLUE, ORANGE, GREEN, PURPLE, GREY } colour;

typedef struct {
    const char *title; /* may be NULL */
    axis_unit unit;
    bool logarithmic;
    double from, to; /* both 0: as the data needs */
} axis;

html_page *page_new(const char *title, const char *subject);

/* `markup` is HTML; its arguments are escaped. */
void page_add(html_page *page, const char *markup, ...) G_GNUC_PRINTF(2, 3);

/* A headline figure. These belong in a <dl>. */
void page_figure(html_page *page, const char *name, const char *value);

/* A conclusion, with flags to copy unless they are NULL. */
void page_advice(html_page *page, bool is_warning, const char *title, const char *text,
                 const char *flags);

/* A series belongs to the latest chart, and a point to the latest series. A series without
 * points is left out, and so is a point that is not finite. */
void page_chart(html_page *page, const char *title, axis x, axis y);
void page_series(html_page *page, const char *name, look style, colour ink);

/* `note`, which may be NULL, shows under the pointer. On a UNIT_NAME axis it stands for x. */
void page_point(html_page *page, double x, double y, const char *note);

/* Ends the page, frees it and returns its HTML. */
char *page_finish(html_page *page);

/* Finds out early whether `path` can be written, and refuses to replace what is not a page. */
bool page_check_path(const char *path, GError **error);

/* Ends the page, frees it and writes it. After a failure an earlier page is still there. */
bool page_save(html_page *page, const char *path, GError **error);

#endif
