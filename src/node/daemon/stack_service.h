/* The stack sampler, as a process serves it to each `ergon run`. */
#ifndef ERGON_NODE_DAEMON_STACK_SERVICE_H
#define ERGON_NODE_DAEMON_STACK_SERVICE_H

#include "node/daemon/message.h"
#include "node/settings.h"
#include "stacks/sampler.h"

#define STACK_PROCESS_NAME "ergon-stacks"

/* Answers a NODE_FOLLOW from `client`, and takes over `ancestor`. The first call starts `*sampler`. */
void stack_service_follow(struct stack_sampler **sampler, const struct node_settings *settings, int client,
                          const struct node_message *message, int ancestor);

/* Turns a child that was just forked into the sampler of one `ergon run`, for which the node process cannot
 * sample. It ends once `client` has been shut down. */
_Noreturn void stack_service_run(const struct node_settings *settings, int client);

#endif
