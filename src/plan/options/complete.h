/* The program's half of shell completion. The scripts in completion/ call `ergon --complete WORD...` with the
 * words up to the cursor, unquoted. The answer's first line is one of:
 *
 *     words N        the later lines are candidates, each perhaps with a tab and a description
 *     files N
 *     directories N
 *     command N      another command starts N words before the last
 *
 * But for `command`, N counts the characters of the last word that come before what is completed. */
#ifndef ERGON_PLAN_OPTIONS_COMPLETE_H
#define ERGON_PLAN_OPTIONS_COMPLETE_H

#include "plan/options/options.h"

#define COMPLETE_OPTION "--complete"

/* `words` follow the subcommand's name, and there is at least one. */
void complete_arguments(const struct command_spec *command, int count, char **words);

/* Starts a list of candidates for `word`, less its first `skipped` bytes. Returns the rest. */
const char *complete_begin(const char *word, size_t skipped);

/* Prints `candidate` if it starts with `typed`. `description` may be NULL. */
void complete_offer(const char *typed, const char *candidate, const char *description);
void complete_offer_option(const char *typed, const struct option_spec *option);

#endif
