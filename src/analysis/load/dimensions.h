/* What a report's rows can be grouped by. A dimension is one row of the table in dimensions.c. */
#ifndef ERGON_ANALYSIS_LOAD_DIMENSIONS_H
#define ERGON_ANALYSIS_LOAD_DIMENSIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DIMENSIONS_MAX 8

/* The keys for a node's energy that no unit accounts for, and for work that no recording thread saw. */
#define NODE_KEY "[node]"
#define OTHER_KEY "[other]"

/* Where some work ran. A text is NULL where it is not known. */
struct origin {
    const char *host;
    const char
        *prefix; /* for keys that are unique only on a host: "HOST:" if the run has several, or empty */
    bool host_has_ranks;
    uint32_t pass_number;
    uint32_t rank_plus_one;
    uint32_t pid;
    const char *program;
    uint32_t
        foreign_process; /* in another pid namespace than the launcher's: its number on the host, plus 1 */
    uint32_t tid;
    const char *thread_name;
    const char *phase;
    const char *device;
    const char *device_name;
};

/* How a dimension divides a run. The code that adds up a run tests these, and never a dimension's name. */
enum division {
    BY_JOB_PART = 1, /* each key has its own launchers, and so its own totals over the whole command */
    BY_RANK = 2,     /* a node's energy and launcher can belong to no key */
    BY_PROCESS = 4,
    BY_THREAD = 8,
    BY_PHASE = 16,
    BY_DEVICE = 32, /* only dispatches are kept */
    BY_PATH = 64,
};

/* The functions return a text for free(). */
struct dimension {
    const char *name;
    unsigned divisions;
    /* It returns NULL to leave the work out. Unit and path have none, as they name the rows of a group. */
    char *(*key)(const struct origin *origin);
    char *(*title)(const struct origin *origin);       /* what people are told besides the key */
    char *(*lasting_key)(const struct origin *origin); /* stands in for a key that differs from run to run */
};

/* Ends with an entry that has no name. */
extern const struct dimension dimensions[];

/* The value of --by. Zero is by unit. */
struct grouping {
    const struct dimension *keyed[DIMENSIONS_MAX]; /* those that have keys, in the user's order */
    uint32_t count;
    unsigned divisions; /* of all its dimensions */
    bool across_runs;   /* it takes lasting keys */
};

/* Returns NULL if there is none. */
const struct dimension *dimension_named(const char *name);

/* Adds it at the end, unless it is there. */
void grouping_add(struct grouping *by, const struct dimension *dimension);

/* The same grouping without the dimensions that make any of those divisions. */
struct grouping grouping_without(const struct grouping *by, unsigned divisions);

/* The key of the dimension at that place, for free(); or NULL. */
char *grouping_key(const struct grouping *by, uint32_t place, const struct origin *origin);

#endif
