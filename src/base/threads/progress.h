/* A line on stderr that shows a command to be at work, once it has taken a second, and only on a terminal.
 * It has a thread, so it is not for libergon. */
#ifndef ERGON_BASE_THREADS_PROGRESS_H
#define ERGON_BASE_THREADS_PROGRESS_H

#include <stdint.h>

/* Copies the title. Another call changes it, and starts the count again. */
void progress_begin(const char *title);

enum progress_level {
    PROGRESS_OUTER,
    PROGRESS_INNER, /* within the outer step that is under way */
};

/* These two are cheap, and do nothing that shows outside a begin and an end. */
void progress_expect(enum progress_level level, uint64_t steps);
void progress_step(enum progress_level level);

/* Clears the line. Call it before writing to the terminal by any means but log_message(). */
void progress_end(void);

#endif
