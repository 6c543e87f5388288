/* Whether a command's dynamic loader can take the hooks. */
#ifndef ERGON_CLI_LOADER_H
#define ERGON_CLI_LOADER_H

/* Returns `hooks`; or "none", with one message, if they would harm the program that execvp() would start. */
const char *loader_usable_hooks(const char *command, const char *hooks);

#endif
