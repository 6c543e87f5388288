/* Settles what the node process is to do, from the flags, the input file and the variables. */
#ifndef ERGON_CLI_NODE_OPTIONS_H
#define ERGON_CLI_NODE_OPTIONS_H

#include "cli/run_options.h"
#include "node/process.h"

/* Fills in what the options decide. Returns false having said what is wrong. */
bool node_options_settle(struct node_settings *node, const struct run_values *flags,
                         const struct run_values *file);

#endif
