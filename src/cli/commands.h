/* The subcommands. */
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

#endif
