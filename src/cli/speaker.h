/* Notices that every rank of a job would print alike are left to one of them. Errors are not: a launcher may
 * kill that rank before it has spoken. */
#ifndef ERGON_CLI_SPEAKER_H
#define ERGON_CLI_SPEAKER_H

#include <stdbool.h>

/* True until speaker_set() says otherwise. */
bool speaker_is_here(void);

void speaker_set(bool is_here);

#endif
