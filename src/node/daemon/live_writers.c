/* Those that have loaded libergon are counted by job/process_count.h. The others, such as a shell that will
 * start the program later, are known by their environment. */
#include "node/daemon/live_writers.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/heap.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "job/process_count.h"

#define LATE_PIDS_MAX 256
#define SEARCHES_MAX 20
#define SEARCH_AGAIN_US 1000

enum finding {
    FOUND_NONE,
    FOUND_UNSURE, /* a process was in the middle of an exec */
    FOUND_ONE,
};

struct live_writers live_writers_of(const struct plan *plan, const char *output, pid_t first)
{
    struct proc_stat stat;
    proc_stat_read(&stat, "%d", (int)first);
    return (struct live_writers){plan, output, first, .since_ticks = stat.fields[STAT_START_TIME]};
}

static bool leads_to_run(const struct live_writers *writers, const char *entry)
{
    static const char output[] = "ERGON_OUTPUT=";
    if (writers->output && text_starts_with(entry, output))
        return strcmp(entry + strlen(output), writers->output) == 0;
    if (!text_starts_with(entry, PLAN_VARIABLE "="))
        return false;
    struct plan *plan = heap_zeroed(1, sizeof *plan);
    bool is_same =
        plan_decode(plan, entry + sizeof PLAN_VARIABLE) && plan->channel.name == writers->plan->channel.name;
    event_list_free(&plan->events);
    free(plan);
    return is_same;
}

static enum finding examine(const struct live_writers *writers, pid_t pid)
{
    struct proc_stat stat;
    proc_stat_read(&stat, "%d", (int)pid);
    if (stat.fields[STAT_START_TIME] < writers->since_ticks || !stat.fields[STAT_MEMORY_SIZE])
        return FOUND_NONE;
    AUTO_FREE char *path = heap_format("/proc/%d/environ", (int)pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return FOUND_NONE;
    AUTO_FREE char *entry = NULL;
    bool is_read = false;
    bool is_found = false;
    for (size_t size = 0; !is_found && getdelim(&entry, &size, '\0', file) > 0; is_read = true)
        is_found = leads_to_run(writers, entry);
    fclose(file);
    uint64_t end = stat.fields[STAT_ENVIRONMENT_END];
    bool has_none = end && end == stat.fields[STAT_ENVIRONMENT_START];
    return is_found ? FOUND_ONE : is_read || has_none ? FOUND_NONE : FOUND_UNSURE;
}

/* Pids are given out in order, and do not come round within a second or two. */
static bool are_all_late(const struct live_writers *writers, uint64_t newest)
{
    return writers->since_ticks && newest - (uint64_t)writers->first < LATE_PIDS_MAX / 2 &&
           proc_age_ns(writers->since_ticks) < 2 * NS_PER_S;
}

static enum finding note(struct live_writers *writers, pid_t pid, enum finding best)
{
    enum finding finding = pid ? examine(writers, pid) : FOUND_NONE;
    writers->last_found = finding == FOUND_ONE ? pid : 0;
    return max_u64(best, finding);
}

static enum finding search(struct live_writers *writers)
{
    uint64_t listed = proc_newest_pid();
    enum finding best = FOUND_NONE;
    /* A short command is not to wait while thousands of other processes are read. */
    DIR *processes = NULL;
    if (are_all_late(writers, listed))
        listed = (uint64_t)writers->first - 1;
    else
        processes = opendir("/proc");
    for (struct dirent *entry; processes && best != FOUND_ONE && (entry = readdir(processes));)
        best = note(writers, (pid_t)strtol(entry->d_name, NULL, 10), best);
    if (processes)
        closedir(processes);
    /* A daemon may have forked and gone since the listing was made. */
    uint64_t newest = 0;
    for (uint64_t pid = listed + 1; best != FOUND_ONE && pid <= listed + LATE_PIDS_MAX &&
                                    (pid <= newest || pid <= (newest = proc_newest_pid()));
         pid++)
        best = note(writers, (pid_t)pid, best);
    return best;
}

bool live_writers_exist(struct live_writers *writers)
{
    if (process_count_has_others(writers->plan) ||
        (writers->last_found && examine(writers, writers->last_found) == FOUND_ONE))
        return true;
    enum finding finding = search(writers);
    for (int i = 1; finding == FOUND_UNSURE && i < SEARCHES_MAX; i++) {
        usleep(SEARCH_AGAIN_US);
        finding = search(writers);
    }
    return finding == FOUND_ONE || process_count_has_others(writers->plan);
}
