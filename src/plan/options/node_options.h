/* Settles what the node process is to do, from the flags, the input file and the variables. */
#ifndef ERGON_PLAN_OPTIONS_NODE_OPTIONS_H
#define ERGON_PLAN_OPTIONS_NODE_OPTIONS_H

#include "node/daemon/daemon.h"
#include "plan/options/run_options.h"

/* Fills in what the options decide. Returns false having said what is wrong. */
bool node_options_settle(struct node_settings *node, const struct run_values *flags,
                         const struct run_values *file);

#endif
