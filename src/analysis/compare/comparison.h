/* What changed between two series, and whether a gate lets it through. See docs/compare.md. */
#ifndef ERGON_ANALYSIS_COMPARE_COMPARISON_H
#define ERGON_ANALYSIS_COMPARE_COMPARISON_H

#include "analysis/compare/series.h"
#include "events/filter.h"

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

/* One metric of one unit. Values are in the metric's own units, and NAN if they are not known. */
struct change {
    const char *label;
    enum row_kind kind;
    bool is_in[SIDE_COUNT];
    double calls[SIDE_COUNT];
    double mean[SIDE_COUNT];
    double difference;
    double self_difference;
    double margin;
    double p;
    double adjusted_p;
    enum method method;
    enum evidence evidence;
    enum change_verdict verdict;
    bool is_gated;
    bool fails;
};

struct gate {
    char *metric;
    double percent;
};

struct compared_metric {
    const struct metric *about;
    uint32_t columns[SIDE_COUNT]; /* NO_METRIC on a side that did not measure it */
    const struct gate *gate;      /* or NULL */
    size_t gated;
    size_t failures;
    VECTOR(struct change) changes; /* the largest first, then [outside] and [all] */
};

struct comparison_options {
    bool of_self;
    const struct filter *include; /* each may be NULL */
    const struct filter *exclude;
    uint64_t top;       /* 0: no limit */
    double min_percent; /* of [all], below which a unit is not gated */
    VECTOR(struct gate) gates;
};

struct comparison {
    const struct series *sides[SIDE_COUNT];
    const struct comparison_options *options;
    VECTOR(struct compared_metric) metrics;
    struct string_set warnings;
    size_t failures;
};

/* Fill in `sides` and `options` first. Returns NULL, or a message for free() if a gate cannot be judged. Free
 * the comparison either way. */
char *comparison_build(struct comparison *comparison);

void comparison_free(struct comparison *comparison);

static inline bool metric_is_in_both(const struct compared_metric *metric)
{
    return metric->columns[SIDE_BASE] != NO_METRIC && metric->columns[SIDE_NEW] != NO_METRIC;
}

/* --top hides no failure. */
static inline bool change_is_shown(const struct comparison *comparison, const struct compared_metric *metric,
                                   const struct change *change)
{
    uint64_t top = comparison->options->top;
    return !top || (uint64_t)(change - metric->changes.items) < top || change->kind != ROW_UNIT ||
           change->fails;
}

#endif
