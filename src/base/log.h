/* Messages to the user, on stderr. */
#ifndef ERGON_BASE_LOG_H
#define ERGON_BASE_LOG_H

#include <stdbool.h>

#include "base/util.h"

/* Writes "ergon: MESSAGE\n" with control characters escaped. Does not allocate or raise SIGPIPE. */
void log_message(const char *format, ...) PRINTF_LIKE(1);

/* If set, it is called with true before each message and with false after, to clear the terminal for it. */
extern void (*log_guard)(bool is_writing);

#endif
