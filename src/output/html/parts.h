/* The data of the HTML report, a part for each section. page/types.d.ts says what they hold. */
#ifndef ERGON_OUTPUT_HTML_PARTS_H
#define ERGON_OUTPUT_HTML_PARTS_H

#include "analysis/query/curves.h"
#include "analysis/query/query.h"
#include "output/bulk_writer.h"
#include "output/json_values.h"

/* With the page itself, these stay under 5 MiB. The code has what the others leave, up to its own limit. */
#define KIB ((size_t)1024)
#define UNITS_BYTES (1536 * KIB)
#define FLAME_BYTES (1280 * KIB)
#define RANKS_BYTES (640 * KIB)
#define SERIES_BYTES (640 * KIB)
#define RUN_BYTES (256 * KIB)
#define CODE_BYTES (2560 * KIB)
#define DATA_BYTES (4992 * KIB)

typedef VECTOR(uint32_t) row_list;

/* The page before and after its data. The build makes them from page/. */
extern const unsigned char html_before[];
extern const unsigned char html_after[];

/* The rows of units or of code, with those that matter most for any metric first. Free its items. */
row_list html_order_units(const struct result *units);

/* Each of these returns a new reference. `units` is the whole run by unit, and so has one group. */
json_t *html_units(const struct result *units, const row_list *order);
json_t *html_flame(const struct result *paths, size_t bytes); /* by path, or a tree of code */
json_t *html_code(const struct result *units, size_t bytes);  /* null if no stack was sampled */
json_t *html_ranks(struct result *whole,
                   const row_list *order); /* `units`, whose parts are ranks; it sets the lines */
json_t *html_run(const struct result *units);
json_t *html_telemetry(const struct curves *curves);

/* Calls `build` with fewer and fewer items, from `most`, until what it returns takes at most `bytes`. */
json_t *html_fit(json_t *(*build)(const void *context, size_t count), const void *context, size_t most,
                 size_t bytes);

size_t html_size(const json_t *value);

/* Writes JSON that cannot end the element that it is in, or start a comment there. */
void html_dump(struct bulk_writer *writer, const json_t *value);

/* Text as a terminal would be given it, without its middle if it is very long. */
json_t *html_text(const char *text);
json_t *html_row_name(const struct result *result, uint32_t row);

/* Numbers names, so that the page has each once. Zero it to start. */
struct html_names {
    struct string_set keys;
    json_t *list;
};

/* `within` is NULL but for code: see struct path_step. */
uint32_t html_names_add(struct html_names *names, const char *name, const char *within);
uint32_t html_names_add_row(struct html_names *names, const struct result *result, uint32_t row);

/* Frees the rest, and returns the list. */
json_t *html_names_finish(struct html_names *names);

/* The indices of the scores that are not negative, the highest first, and equal ones in order. */
row_list html_order(const double *scores, size_t count);

#endif
