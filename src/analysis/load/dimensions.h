/* A query, and what its rows can be grouped by. A dimension is one row of the table in dimensions.c. */
#ifndef ERGON_ANALYSIS_LOAD_DIMENSIONS_H
#define ERGON_ANALYSIS_LOAD_DIMENSIONS_H

#include "base/text/filter.h"
#include "base/util.h"

#define DIMENSIONS_MAX 9

/* The keys for a node's energy that no unit accounts for, and for work that no recording thread saw. */
#define NODE_KEY "[node]"
#define OTHER_KEY "[other]"

#define OFF_CPU_METRIC "off-cpu"
#define CPU_WAIT_METRIC "cpu-wait"

#define ALL_KEY "[all]"
#define OUTSIDE_KEY "[outside]"

/* Where some work ran. A text is NULL where it is not known. */
struct origin {
    const char *host;
    const char *prefix; /* "HOST:" if the run has several, for keys that are unique only on a host */
    bool host_has_ranks;
    uint32_t pass_number;
    uint32_t rank_plus_one;
    uint32_t pid;
    const char *program;
    uint32_t foreign_process; /* outside the launcher's pid namespace: its number on the host, plus 1 */
    uint32_t tid;
    const char *thread_name;
    const char *phase;
    const char *device;
    const char *device_name;
    bool is_unaccounted; /* energy, of no process or phase */
};

/* How a dimension divides a run. The code that adds up a run tests these, and never a dimension's name. */
enum division {
    BY_JOB_PART = 1, /* each key has its own launchers, and so its own totals over the whole command */
    BY_RANK = 2,     /* a node's energy and launcher can belong to no key */
    BY_PROCESS = 4,
    BY_THREAD = 8,
    BY_PHASE = 16,
    BY_DEVICE = 32, /* only dispatches are kept */
    BY_PATH = 64,   /* a row has its callers: units, or by code and in a tree, functions */
    /* The user named these. */
    BY_UNIT = 128,
    BY_SPAN_PATH = 256,
    BY_FUNCTION = 512,
    BY_LINE = 1024,
    BY_CODE = BY_FUNCTION | BY_LINE, /* the figures are from stack samples, and the rows are code */
    BY_ROW = BY_PATH | BY_UNIT | BY_SPAN_PATH | BY_CODE,
};

/* The functions return a text for free(). */
struct dimension {
    const char *name;
    unsigned divisions;
    /* It returns NULL to leave the work out. Unit, path, function and line have none, as they name the rows.
     */
    char *(*key)(const struct origin *origin);
    char *(*title)(const struct origin *origin);       /* what people are told besides the key */
    char *(*lasting_key)(const struct origin *origin); /* stands in for a key that differs from run to run */
};

/* Ends with an entry that has no name. */
extern const struct dimension dimensions[];

/* The value of --by. Zero is by unit. */
struct grouping {
    /* Those that have keys, in the user's order. By code, the unit or path follows, and then by line the
     * function. */
    const struct dimension *keyed[DIMENSIONS_MAX];
    uint32_t count;
    unsigned divisions; /* of all its dimensions */
    bool across_runs;   /* it takes lasting keys */
};

/* Of one of a grouping's `keyed`: whether its keys come from each sample, and not from where the work ran. */
static inline bool dimension_keys_samples(const struct dimension *dimension)
{
    return !dimension->key;
}

/* What its rows are: "unit", "path", "function" or "line". */
const char *grouping_row_name(const struct grouping *by);

/* Returns NULL if there is none. */
const struct dimension *dimension_named(const char *name);

/* Adds it at the end, unless it is there. */
void grouping_add(struct grouping *by, const struct dimension *dimension);

/* The same grouping without the dimensions that make any of those divisions. */
struct grouping grouping_without(const struct grouping *by, unsigned divisions);

/* The key of the dimension at that place, for free(); or NULL. */
char *grouping_key(const struct grouping *by, uint32_t place, const struct origin *origin);

/* Zero it for every unit of the whole run. */
struct query {
    struct grouping by;
    uint64_t from_ns;        /* the time window, from the start of the command */
    uint64_t to_ns;          /* 0: to its end */
    uint64_t slowest;        /* if not 0, the rows are that many single spans */
    bool keeps_passes_apart; /* a unit has a row for each pass of the command, and not one for all */

    bool reads_samples;  /* though it is not by code: for query_code() */
    bool is_asked_again; /* for query_again() */

    /* For result_arrange(). */
    bool tree;
    const char *sort;             /* NULL: by self time, or in a tree by total time */
    const struct filter *include; /* each may be NULL */
    const struct filter *exclude;
    uint64_t top;      /* in each group; 0: no limit */
    bool mixes_groups; /* rows are sorted and cut as if they were of one group */

    /* For hints: the options as the user typed them, each after a space, but for --top and --format. */
    const char *typed;
};

/* A table by unit has the metrics off-cpu and cpu-wait only if it is sorted by one. */
bool query_sorts_by_waits(const struct query *query);

bool query_reads_samples(const struct query *query);

static inline bool query_has_window(const struct query *query)
{
    return query->from_ns || query->to_ns;
}

#endif
