/* One page that needs nothing else: the files of page/, around the run's data as JSON. */
#ifndef ERGON_OUTPUT_HTML_PAGE_H
#define ERGON_OUTPUT_HTML_PAGE_H

#include "analysis/query/result.h"

/* `units` is a whole run by unit. Writes a staged file. Returns NULL, or a message for free(). */
char *html_write_page(const struct result *units, const char *path);

#endif
