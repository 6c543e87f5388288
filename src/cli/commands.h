/* The subcommands, and the parts of the command that have files of their own. */
#ifndef ERGON_CLI_COMMANDS_H
#define ERGON_CLI_COMMANDS_H

#include "plan/options/options.h"

#define EXIT_REGRESSION 1

extern const struct command_spec command_run;
extern const struct command_spec command_report;
extern const struct command_spec command_export;
extern const struct command_spec command_import;
extern const struct command_spec command_top;
extern const struct command_spec command_bench;
extern const struct command_spec command_diff;
extern const struct command_spec command_list;
extern const struct command_spec command_doctor;

/* `argv` starts with KEEPER_OPTION. Returns only on failure. */
int keeper_main(int argc, char **argv);

/* Prints the code and the wording of each warning whose code `matches`. `pattern` may be NULL. */
void list_warnings(const char *pattern, bool (*matches)(const char *pattern, const char *name));

/* Keeps a file of ergon's from taking the number of a closed stream, and with it the messages. A command that
 * ergon starts still finds the stream closed. */
void streams_hold_closed(void);

/* Lets a closed pipe end this process at once and in silence, even if its parent ignores SIGPIPE. */
void streams_end_with_reader(void);

/* Flushes stdout. Returns whether all of it was written, having said why not unless its reader has gone. */
bool streams_finish(void);

#endif
