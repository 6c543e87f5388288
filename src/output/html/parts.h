/* The data of the HTML report, a part for each section. page/types.d.ts says what they hold. */
#ifndef ERGON_OUTPUT_HTML_PARTS_H
#define ERGON_OUTPUT_HTML_PARTS_H

#include "analysis/query/curves.h"
#include "analysis/query/query.h"
#include "output/bulk_writer.h"
#include "output/json_values.h"

/* With the page itself, these stay under 5 MiB. */
#define KIB ((size_t)1024)
#define UNITS_BYTES (1536 * KIB)
#define FLAME_BYTES (1280 * KIB)
#define RANKS_BYTES (640 * KIB)
#define SERIES_BYTES (640 * KIB)
#define RUN_BYTES (256 * KIB)

typedef VECTOR(uint32_t) row_list;

/* The page before and after its data. The build makes them from page/. */
extern const unsigned char html_before[];
extern const unsigned char html_after[];

/* The rows of units, with those that matter most for any metric first. Free its items. */
row_list html_order_units(const struct result *units);

/* Each of these returns a new reference. `units` is the whole run by unit, and so has one group. */
json_t *html_units(const struct result *units, const row_list *order);
json_t *html_flame(const struct result *paths);
json_t *html_ranks(struct result *whole,
                   const row_list *order); /* `units`, whose parts are ranks; it sets the lines */
json_t *html_run(const struct result *units);
json_t *html_telemetry(const struct curves *curves);

/* Calls `build` with fewer and fewer items, from `most`, until what it returns takes at most `bytes`. */
json_t *html_fit(json_t *(*build)(const void *context, size_t count), const void *context, size_t most,
                 size_t bytes);

/* Writes JSON that cannot end the element that it is in, or start a comment there. */
void html_dump(struct bulk_writer *writer, const json_t *value);

/* Text as a terminal would be given it, without its middle if it is very long. */
json_t *html_text(const char *text);
json_t *html_row_name(const struct result *result, uint32_t row);

/* The indices of the scores that are not negative, the highest first, and equal ones in order. */
row_list html_order(const double *scores, size_t count);

#endif
