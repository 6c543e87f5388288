/* The options that the subcommands which read a run have in common. Each table is of a struct query. */
#ifndef ERGON_CLI_QUERY_OPTIONS_H
#define ERGON_CLI_QUERY_OPTIONS_H

#include "analysis/query/result.h"
#include "plan/options/options.h"

/* Parses --by into a struct grouping. */
bool take_dimensions(const struct option_spec *option, const char *text, void *field, char *cause);

/* --by, --filter and --exclude. */
extern const struct option_spec row_options[];

/* --from and --to. */
extern const struct option_spec window_options[];

/* Returns false, having said why, if they leave no time. */
bool window_is_sound(const struct command_line *line, uint64_t from_ns, uint64_t to_ns);

/* Returns the one operand, or else the newest run, for free(); or NULL having said why. */
char *choose_run(const struct command_line *line);

#endif
