/* Does known work with its perf counters disabled. With "fast" the fast path is open by then, with "again" it
 * enables them again inside the span, with "briefly" it does that after only the faults, and with "phase" the
 * work is in the phase "late". */
#include <ergon/ergon.h>

#include <string.h>
#include <sys/prctl.h>

#include "work.h"

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    ergon_id empty = ergon_name("empty");
    ergon_id work = ergon_name("work");
    for (int i = 0; i < (strcmp(mode, "fast") == 0 ? 10000 : 1); i++) {
        ergon_begin(empty);
        for (int j = 0; j < 8; j++)
            getppid();
        ergon_end(empty);
    }
    if (strcmp(mode, "phase") == 0)
        ergon_phase(ergon_name("late"));
    ergon_begin(work);
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    take_faults(strcmp(mode, "briefly") == 0 ? 40000 : 5000); /* past the margin, on a busy machine too */
    if (strcmp(mode, "briefly") == 0)
        prctl(PR_TASK_PERF_EVENTS_ENABLE);
    use_cpu(50);
    usleep(1000);
    if (strcmp(mode, "again") == 0)
        prctl(PR_TASK_PERF_EVENTS_ENABLE);
    ergon_end(work);
    return 0;
}
