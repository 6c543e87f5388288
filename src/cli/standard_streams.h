/* The standard streams, which may be closed, or pipes whose reader has gone. */
#ifndef ERGON_CLI_STANDARD_STREAMS_H
#define ERGON_CLI_STANDARD_STREAMS_H

#include <stdbool.h>

/* Keeps a file of ergon's from taking the number of a closed stream, and with it the messages. A command that
 * ergon starts still finds the stream closed. */
void streams_hold_closed(void);

/* Lets a closed pipe end this process at once and in silence, even if its parent ignores SIGPIPE. */
void streams_end_with_reader(void);

/* Flushes stdout. Returns whether all of it was written, having said why not unless its reader has gone. */
bool streams_finish(void);

#endif
