/* One process of a host: its files, its summary, and what the ids in them stand for. */
#ifndef ERGON_ANALYSIS_FOLD_PROCESS_H
#define ERGON_ANALYSIS_FOLD_PROCESS_H

#include "analysis/fold/tree.h"
#include "format/archive/summary.h"

struct process_path {
    uint32_t parent;
    uint32_t unit;
};

struct process_name {
    uint32_t id;
    const char *text;
};

struct process_event {
    bool is_described;
    bool is_available;
    bool on_core_pmu;
    bool is_stopped; /* the process disabled its counters */
    bool rotates;    /* on its threads or on a device */
    uint32_t groups; /* on its threads */
};

/* Its strings point into the meta entries of its summary. */
struct process {
    struct process_summary *summary;
    struct run_process *files; /* NULL once it has retired */
    struct string_set damage;  /* of the meta file, which is read anew each time */
    struct meta_process identity;
    struct meta_schedule schedule;
    bool leads;                   /* it holds the command: the launcher, or the first process under ERGON=1 */
    bool paused;                  /* by the program, and not only outside its time limits */
    VECTOR(uint64_t) pause_edges; /* the monotonic ns of a pause, of a resume, and so on */
    uint64_t start_up_cpu_ns;
    bool has_stopped_events;
    bool leaving; /* if it ends without exit(), all that it has recorded is in the run */
    bool exited;
    bool writer_lives;
    bool has_live_pid; /* asked only where no buffer tells */
    bool is_foreign;   /* it is in another pid namespace than the reader */
    bool still_runs;   /* as far as its host can tell */
    bool left_tail;    /* a buffer has outlived its writer */
    bool is_occupied;  /* all of its records are in the ledger */
    bool is_joined;    /* no stack sample still needs its records */
    bool has_phases;
    struct meta_exit exit;
    VECTOR(struct process_event) events; /* by index */
    VECTOR(struct process_name) names; /* most are at their id less 1, but a forked child may have few ids */
    struct map name_index;             /* of the others, by id: the index plus 1 */
    struct map aliases;                /* ids whose names are shown as an earlier id's is */
    VECTOR(struct process_path) paths;
    struct map path_index; /* by id: the index in `paths` plus 1 */
    VECTOR(struct meta_device) devices;
    VECTOR(struct meta_channel) channels;

    /* What a request has asked for. */
    struct interval window; /* on its monotonic clock; all zero for the whole run */
    struct sums *sums;
};

typedef VECTOR(struct process) process_list;

/* Fills in the rest from the summary's meta entries and the files' tails. */
void process_read(struct process *process);
void process_free(struct process *process);

/* After the first pauses, only its threads' records tell when the others were. */
static inline bool process_has_unlisted_pauses(const struct process *process)
{
    return process->pause_edges.count > 2 * (size_t)META_PAUSES_MAX;
}

/* All zero for one that it has not described. */
static inline struct process_event process_event(const struct process *process, uint32_t index)
{
    return index < process->events.count ? process->events.items[index] : (struct process_event){0};
}

/* The id that stands for all those with this one's name. */
static inline uint32_t process_unit(const struct process *process, uint32_t id)
{
    uint32_t first = UNLIKELY(process->aliases.count) ? map_get(&process->aliases, id) : 0;
    return first ? first : id;
}

/* Returns NULL for an id that has none. */
static inline struct process_name *process_find_name(const struct process *process, uint32_t id)
{
    bool is_in_place = id && id <= process->names.count && process->names.items[id - 1].id == id;
    uint32_t place = is_in_place ? id : map_get(&process->name_index, id);
    return place ? &process->names.items[place - 1] : NULL;
}

static inline bool process_has_name(const struct process *process, uint32_t id)
{
    return process_find_name(process, id);
}

/* Adds the name of a unit, as it is shown, to `names`. Returns its number there. */
uint32_t process_name(const struct process *process, uint32_t id, struct string_set *names);

/* 0 for the first phase, however it was entered. */
uint32_t process_phase(const struct process *process, uint32_t id);

/* Returns, for free(), the key of a device, such as cuda:0. `*device` is NULL if it was not described. */
char *process_device(const struct process *process, uint32_t id, const struct meta_device **device);

/* The last unit of a path; 0 if it was not described. */
static inline uint32_t process_path_unit(const struct process *process, uint32_t path)
{
    uint32_t index = map_get(&process->path_index, path);
    return index ? process_unit(process, process->paths.items[index - 1].unit) : 0;
}

/* Calls `step` with each unit of a path, outermost first, and what it returned for the one before. */
uint32_t process_walk_path(const struct process *process, uint32_t path, uint32_t start,
                           uint32_t (*step)(void *context, uint32_t parent, uint32_t unit, bool is_last),
                           void *context);

/* What turns its monotonic times into wall times. An import has no wall clock, and keeps its own. */
static inline uint64_t process_wall_offset(const struct process *process)
{
    const struct meta_process *identity = &process->identity;
    return identity->start_wall_ns ? identity->start_wall_ns - identity->start_monotonic_ns : 0;
}

/* Cuts a span's time to a window, which may be all zero for none. Returns false if it lies outside. */
static inline bool window_cut(struct interval window, struct interval *time)
{
    if (!window.end)
        return true;
    bool overlaps = time->start < window.end && (time->end > window.start || time->start == window.start);
    *time = interval_overlap(*time, window);
    return overlaps;
}

/* What the ledger knows it by. It is never 0. */
static inline uint32_t process_tag(const struct process *process)
{
    return (uint32_t)summary_key(process->summary->name, process->summary->start_ns) | 1;
}

struct lane_progress *process_progress(struct process *process, const struct run_lane *lane);

#endif
