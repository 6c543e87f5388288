/* The terminal of a job whose command has made a process group of its own, as a shell or timeout(1) does.
 *
 * Alone, the command would lead the job's group already, and that call would change nothing. Under ergon it
 * splits the job in two, and the shell knows only of ergon's half. So what that half is given is handed on.
 */
#ifndef ERGON_LAUNCH_FOREGROUND_GROUP_H
#define ERGON_LAUNCH_FOREGROUND_GROUP_H

#include <stdbool.h>
#include <sys/types.h>

/* Nothing announces a change of group, or the `fg` of a job that is running. */
#define FOREGROUND_PERIOD_MS 100

struct foreground {
    int terminal;     /* -1 unless ergon leads a job on one */
    bool is_withheld; /* for a pager in the same pipeline, until the command takes it by itself */
};

bool foreground_is_split(pid_t command);

/* SIGTTOU must be blocked for these. */
struct foreground foreground_open(void);
void foreground_hand_on(struct foreground *foreground, pid_t command);
void foreground_close(struct foreground *foreground, pid_t command);

#endif
