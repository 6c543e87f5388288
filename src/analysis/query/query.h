/* Asks a run a question, and gets a result table. */
#ifndef ERGON_ANALYSIS_QUERY_QUERY_H
#define ERGON_ANALYSIS_QUERY_QUERY_H

#include "analysis/query/result.h"
#include "base/clock.h"

/* Far more than any run lasts, and small enough to add to a date. */
#define WINDOW_NS_MAX (1000000000 * NS_PER_S)

/* Reads the run. The rows are not yet arranged. Returns NULL, or a message for free(). Free the result either
 * way. */
char *query_run(struct result *result, const char *directory, const struct query *query);

/* Replaces a table from query_run() with `is_asked_again`, and returns as that does. It reads the run again
 * only if that is too large to keep. The query may differ only in being by path, and in the dimensions that
 * divide a job. */
char *query_again(struct result *result, const struct query *query);

/* Gives a table by code from what was read for `units`, which must outlive it. That must be from query_run()
 * with `reads_samples`, and have the same keyed dimensions but for the unit and the function. */
void query_code(struct result *code, const struct result *units, const struct query *query);

/* Takes a table whose parts have candidates in `spans`. Replaces it with one that is not in parts, and has
 * the query's number of spans that pass its filters. The rows of that table have no figures. */
void slowest_gather(struct result *result);

#endif
