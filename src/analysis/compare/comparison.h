/* What changed between two series, and whether a gate lets it through. See docs/compare.md. */
#ifndef ERGON_ANALYSIS_COMPARE_COMPARISON_H
#define ERGON_ANALYSIS_COMPARE_COMPARISON_H

#include <math.h>

#include "analysis/compare/series.h"
#include "base/containers/name_list.h"
#include "base/warnings/list.h"

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
};

extern const char *const side_names[SIDE_COUNT];

/* What the noise was judged from. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_SINGLE,   /* one run a side: the spread within them, and assumptions */
    EVIDENCE_ONE_SIDE, /* the repeats of one side stand for both */
    EVIDENCE_REPEATS,
};

enum change_verdict {
    CHANGE_UNKNOWN,
    CHANGE_NONE, /* none that noise would not explain */
    CHANGE_RISE,
    CHANGE_FALL,
};

/* Two-sided, so a false rise has half of this chance. */
#define SIGNIFICANCE 0.05

/* Of the whole. Below it a change is no headline, and a doubt does not make a gate inconclusive. */
#define NEGLIGIBLE_SHARE 0.01

/* Of a row. A gate's is the highest of its rows'. */
enum outcome {
    OUTCOME_NOT_GATED,
    OUTCOME_PASS,
    OUTCOME_PARALLEL,     /* its time rose because more runs at once */
    OUTCOME_NEGLIGIBLE,   /* inconclusive, and too small to matter */
    OUTCOME_INCONCLUSIVE, /* above the threshold, and within the noise */
    OUTCOME_FAIL,
    OUTCOME_COUNT,
};

/* One metric of one unit. Values are in the metric's own units, and NAN if they are not known. */
struct change {
    const struct result *table; /* one that has it, and its row there */
    uint32_t row;
    uint32_t name_order; /* the same for each metric of the unit */
    enum row_kind kind; /* ROW_ALL and ROW_IDLE are the whole command's; a group's own rows are ROW_OUTSIDE */
    const struct series_unit *units[SIDE_COUNT]; /* NULL on a side that lacks it */
    double calls[SIDE_COUNT];
    double mean[SIDE_COUNT];
    double difference;
    double self_difference;
    bool is_inside_assisted; /* on the new side */
    bool is_async;           /* or a kernel: it has no self time */
    double low;              /* the difference's 95% interval */
    double high;
    double spread; /* of the runs of both sides together */
    double effect; /* the difference over its standard deviation with one run a side */
    double p;
    double adjusted_p;
    double level; /* the p that is significant whatever the other rows' are */
    enum method method;
    enum evidence evidence;
    enum change_verdict verdict;
    struct compared_metric *gated_by; /* or NULL; the gate on time also judges the command's wall time */
    enum outcome outcome;
    uint64_t runs_needed; /* a side, if it is inconclusive */
    bool is_highlight;
};

struct gate {
    char *metric;
    double percent;
};

struct compared_metric {
    const struct metric *about;
    uint32_t columns[SIDE_COUNT];  /* NO_COLUMN on a side that did not measure it */
    double whole[SIDE_COUNT];      /* [all] less [idle] */
    VECTOR(struct change) changes; /* the largest first, then ergon's own rows, of which [all] is the last */

    const struct gate *gate; /* or NULL */
    size_t gated;
    size_t outcomes[OUTCOME_COUNT];
    enum outcome outcome;
    uint64_t runs_needed; /* to settle every row */
};

struct comparison_options {
    bool of_self;
    uint64_t top;  /* 0: no limit */
    bool is_brief; /* people are shown only the highlights */
    bool has_min_percent;
    double min_percent; /* of [all], below which a unit is not gated */
    VECTOR(struct gate) gates;
};

struct comparison {
    const struct series *sides[SIDE_COUNT];
    const struct comparison_options *options;
    VECTOR(struct compared_metric) metrics;
    struct string_set warnings;
    enum outcome outcome; /* of the gates together */
};

/* Fill in `sides` and `options` first. Returns NULL, or a message for free() if a gate cannot be judged. Free
 * the comparison either way. */
char *comparison_build(struct comparison *comparison);

void comparison_free(struct comparison *comparison);

/* Whether the sides need series_load_threads() before the comparison is built. */
bool gates_need_threads(const struct comparison *comparison);

/* Returns NULL unless both sides measured it. */
struct compared_metric *comparison_metric(const struct comparison *comparison, const char *name);

/* The change of the command's elapsed time, or NULL if a side lacks it. */
struct change *comparison_wall(const struct comparison *comparison);

/* Returns its whole name for free(), or an empty one if the list only counts by now. */
static inline char *change_name_for(const struct change *change, const struct name_list *list)
{
    return list->count == list->named ? result_full_name(change->table, change->row) : heap_copy("", 0);
}

static inline bool metric_is_in_both(const struct compared_metric *metric)
{
    return metric->columns[SIDE_BASE] != NO_COLUMN && metric->columns[SIDE_NEW] != NO_COLUMN;
}

/* People get the metrics that both sides have, and of the energy's domains only those that are gated. */
static inline bool metric_is_shown(const struct compared_metric *metric)
{
    return metric_is_in_both(metric) && (!metric->about->is_domain || metric->gate);
}

/* As a share of the whole, on the side where that is the dearer. It is 1 if there is no whole. */
static inline double metric_share(const struct compared_metric *metric, double cost)
{
    double whole = fmax(metric->whole[SIDE_BASE], metric->whole[SIDE_NEW]);
    return whole > 0 ? cost / whole : 1;
}

/* --top hides no failure. */
static inline bool change_is_shown(const struct comparison *comparison, const struct compared_metric *metric,
                                   const struct change *change)
{
    uint64_t top = comparison->options->top;
    return !top || (uint64_t)(change - metric->changes.items) < top || change->kind != ROW_UNIT ||
           change->outcome == OUTCOME_FAIL;
}

#endif
