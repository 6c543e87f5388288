/* The subcommands. Each takes its own name as argv[0] and returns the exit status. */
#ifndef ERGON_CLI_COMMANDS_H
#define ERGON_CLI_COMMANDS_H

#define EXIT_REGRESSION 1
#define EXIT_ERROR 2
#define EXIT_RUN_FAILED 125

int command_keep(int argc, char **argv);
int command_run(int argc, char **argv);
int command_report(int argc, char **argv);
int command_export(int argc, char **argv);
int command_import(int argc, char **argv);
int command_top(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_list(int argc, char **argv);
int command_doctor(int argc, char **argv);

#endif
