/* What is known of a run besides the sums of its spans. A result table carries this to every output. */
#ifndef ERGON_ANALYSIS_LOAD_FACTS_H
#define ERGON_ANALYSIS_LOAD_FACTS_H

#include "analysis/energy/channel.h"
#include "devices/core/aggregation.h"

#define METRIC_TIME 0
#define WALL_METRIC "wall"
#define ENERGY_METRIC "energy"

/* Below this share of the time on a counter, scaling up says nothing. */
#define LEAST_RUNNING_SHARE 0.05

/* What the [all] of an event has counted. */
enum coverage {
    COVERS_ITS_OWN,   /* energy, a device's counter or the program's own, which belong to no thread */
    COVERS_THREADS,   /* that called ergon */
    COVERS_PROCESSES, /* that called ergon */
    COVERS_COMMAND,
};

struct metric {
    const char *name;
    const char *generic;
    const char *note; /* a warning, or empty */
    const char *unit; /* of a custom counter; otherwise empty */
    bool available;
    bool on_core_pmu;
    bool derived;     /* some of it was extrapolated from the clock */
    unsigned sources; /* a bit for each slot_source */

    bool on_some_devices;
    uint64_t devices; /* a bit for each device that it is limited to; 0 if it is not */
    bool phases_only;
    uint32_t decimals; /* its values are in steps of 10^-decimals */
    bool is_elapsed;   /* time or wall, and not a custom counter of that name */
    bool is_energy;
    bool is_domain; /* it is the energy of one domain */

    /* In any pass. */
    bool rotates;
    bool has_total; /* over whole processes */
    enum coverage coverage;
};

/* Points its texts at copies in `texts`. One that is NULL becomes empty. */
void metric_keep_texts(struct metric *metric, struct string_set *texts);

static inline bool metric_is_wall(const struct metric *metric)
{
    return metric->is_elapsed && strcmp(metric->name, WALL_METRIC) == 0;
}

static inline bool metric_is_cpu_time(const struct metric *metric)
{
    return strcmp(metric->generic, "task-clock") == 0 || strcmp(metric->generic, "cpu-clock") == 0;
}

static inline bool metric_is_duration(const struct metric *metric)
{
    /* time, and perf's duration_time, user_time and system_time */
    return strstr(metric->generic, "time") || metric_is_cpu_time(metric);
}

/* Whether only its mean over calls has a meaning, and not its sum. A counter that does not say is taken for a
 * ratio if it has decimals. */
static inline bool metric_is_ratio(const struct metric *metric)
{
    return strcmp(metric->generic, GENERIC_RATIO) == 0 ||
           (metric->decimals && !metric->is_energy && strcmp(metric->generic, GENERIC_SUMMED) != 0);
}

/* An event's count over whole processes. */
struct event_total {
    bool known;
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t missed_ns;
};

static inline void event_total_add(struct event_total *into, struct event_total more)
{
    into->known |= more.known;
    into->count += more.count;
    into->enabled_ns += more.enabled_ns;
    into->missed_ns += more.missed_ns;
}

/* The whole of every process, while it was in one phase and not paused. */
struct phase_totals {
    const char *name;
    uint64_t entries;
    struct covered occupied;    /* by any process */
    uint64_t unplaced_ns;       /* of the process that is being merged */
    struct event_total *totals; /* by metric; time is always known */
};

/* Where several hold, the later one is told. */
enum rank_state {
    RANK_UNKNOWN, /* not in the run, which does not say that it should be */
    RANK_MISSING,
    RANK_EXCLUDED,
    RANK_UNENDED, /* none of its processes has reached exit(); if that stays so, it died */
    RANK_RECORDED,
    RANK_DIED,
    RANK_STATE_COUNT,
};

struct sample_counts {
    bool were_read; /* the query asked for them, and the run has a sampler */
    uint64_t on_cpu;
    uint64_t lost; /* these two are among those */
    uint64_t broken;
    uint64_t off_cpu;
};

struct run_facts {
    char *directory;
    uint64_t format_version;
    VECTOR(char *) command;
    struct string_set hosts;
    VECTOR(struct meta_machine) machines; /* each kind once */
    struct string_set machine_names;      /* a line that describes each */
    struct string_set architectures;
    struct string_set device_models;
    uint64_t start_wall_ns;
    uint64_t wall_ns; /* of the whole command, whatever the window */
    enum meta_ending ending;
    uint32_t status;
    bool complete;
    bool is_running;
    bool paused;
    bool stayed_paused; /* or ended before --start-after */
    bool has_time_limits;
    uint64_t start_after_ns; /* these two are the first pass's */
    uint64_t recorded_ns;
    bool ticks_from_counter;
    bool has_stack_sampler;
    bool has_phase_totals; /* a group's [all] is what whole processes counted in a phase */
    uint64_t processes;
    uint64_t threads;
    uint64_t spans;
    uint64_t dispatches;
    uint64_t own_ns;
    struct sample_counts samples;
    VECTOR(enum rank_state) ranks; /* empty outside a parallel job */
    uint64_t job_size;             /* 0 if it is not known */
    uint64_t kept_segments;        /* in the archive */
    uint64_t dropped_segments;
    VECTOR(struct meta_schedule) schedules; /* of each pass */
    VECTOR(struct phase_totals) phases; /* each metric from the first pass that has it; none in a window */
    VECTOR(struct telemetry) telemetry;

    /* Of a bench, whose other facts are those of its first run. */
    VECTOR(char *) runs;
    uint64_t wall_margin_ns;
};

/* Returns the ranks in a state as "0,4-7", for free(); or NULL if there are none. */
char *facts_list_ranks(const struct run_facts *facts, enum rank_state state);

void facts_free(struct run_facts *facts);

#endif
