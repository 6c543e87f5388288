#include "events/counters/orphans.h"

#include <sys/prctl.h>
#include <sys/wait.h>

/* The threads that stop the command for stack samples wait for their own tracees. */
#define PEEK (WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD)

void orphans_start(struct orphans *orphans, pid_t command)
{
    *orphans = (struct orphans){.command = command};
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    struct process_tree earlier = {.is_brief = true, .unrelated = &orphans->unrelated};
    process_tree_look(&earlier);
    VECTOR_EACH(process, &earlier.processes)
        orphans_leave_out(orphans, process->pid);
    process_tree_free(&earlier);
}

void orphans_leave_out(struct orphans *orphans, pid_t pid)
{
    if (pid > 0 && pid != orphans->command)
        map_add(&orphans->unrelated, (uint64_t)pid);
}

bool orphans_has(const struct orphans *orphans, pid_t pid)
{
    return pid > 0 && pid != orphans->command && !map_get(&orphans->unrelated, (uint64_t)pid) &&
           waitid(P_PID, (id_t)pid, &(siginfo_t){0}, PEEK) == 0;
}

pid_t orphans_find_ended(const struct orphans *orphans)
{
    siginfo_t news = {0};
    if (waitid(P_ALL, 0, &news, PEEK) != 0 || !news.si_pid)
        return 0;
    return news.si_code == CLD_TRAPPED || news.si_pid == orphans->command ? -1 : news.si_pid;
}

bool orphans_reap(struct orphans *orphans, pid_t pid, struct usage *usage)
{
    struct rusage resources = {0};
    wait4(pid, NULL, WNOHANG, &resources);
    *usage = (struct usage){0};
    usage_add(usage, &resources);
    bool is_orphan = !map_get(&orphans->unrelated, (uint64_t)pid);
    map_remove(&orphans->unrelated, (uint64_t)pid);
    return is_orphan;
}

void orphans_stop(struct orphans *orphans)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0L);
    map_free(&orphans->unrelated);
}
