/* Checks of how call stacks will be sampled. Each tries a child, as `ergon run` has the command for one. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "stacks/stopping/stop_permission.h"

static pid_t start_child(void)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
            pause();
        _exit(0);
    }
    return child;
}

static void end_child(pid_t child)
{
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
}

void check_sampling(struct finding *finding)
{
    check_perf(finding);
    if (finding->status == STATUS_OK) {
        finding_detail(finding, "from perf");
        return;
    }
    pid_t child = start_child();
    finding->status = STATUS_LIMITED;
    if (stops_can_be_undone() && ptrace(PTRACE_SEIZE, child, 0L, 0L) == 0) {
        finding_detail(finding,
                       "by polling with ptrace, which takes fewer samples and misses short-lived processes");
    } else {
        AUTO_FREE char *cause = stop_refusal_cause(true);
        finding_advise(finding, WARN_OR_ALLOW_PTRACE, cause);
        if (memory_may_be_read(child, false)) {
            finding_detail(finding, "only Python's frames, and the stacks of blocked threads");
        } else {
            finding_detail(finding, "none");
            finding->status = STATUS_UNAVAILABLE;
        }
    }
    end_child(child);
}

void check_process_memory(struct finding *finding)
{
    pid_t child = start_child();
    if (!memory_may_be_read(child, false)) {
        AUTO_FREE char *cause = stop_refusal_cause(true);
        finding_explain(finding, STATUS_UNAVAILABLE, "%s", cause);
    } else if (yama_scope() == SCOPE_ANCESTORS) {
        finding_detail(finding, "with --pid, Yama also asks for CAP_SYS_PTRACE");
    }
    end_child(child);
}
