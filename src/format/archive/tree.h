/* A tree of paths, each with its sums: what spans are folded into, and what the archive stores of them. */
#ifndef ERGON_FORMAT_ARCHIVE_TREE_H
#define ERGON_FORMAT_ARCHIVE_TREE_H

#include "format/archive/histogram.h"
#include "format/archive/interval_set.h"
#include "format/archive/packed_array.h"
#include "format/record/records.h"

/* A column is something summed. */
#define COLUMN_TIME 0
#define COLUMNS_MAX (EVENT_INDICES_MAX + 256) /* with room for time, and for the domains of energy */

struct tally {
    uint64_t measured;
    uint64_t total;
    uint64_t once; /* the total less that of inner spans of the same unit; meaningful summed over a unit */
    uint64_t self;
    uint64_t min; /* above `max` if a window has cut every span */
    uint64_t max;
    bool in_parts;      /* workers or several visits to a phase add to it, so no one span's total is known */
    bool split;         /* in some span, the event was on for only a part of the time */
    bool is_incomplete; /* not stored: some dispatches should have counted it and did not */
    bool guessed; /* not stored: some of it is scaled up from other dispatches, or shared out at a window's
                     edge */
};

/* The numbers are stored: only append. */
enum span_kind {
    SPAN_FINISHED,
    SPAN_FILTERED, /* finished, but left out by a filter: it has time alone */
    SPAN_ASSIST,  /* the time and counts of workers, or devices' counts; and every node on the path to them */
    SPAN_OPEN,    /* the records stop before its end */
    SPAN_PARTIAL, /* it ended, but some of its records are missing */
    SPAN_ASYNC,
    SPAN_ASYNC_OPEN,
    SPAN_DISPATCH,
    SPAN_SHARE, /* the energy of the spans at its path, whatever their kind */
    SPAN_KIND_COUNT,
};

/* The spans of one kind at one path. A child's number is above its parent's. */
struct node {
    uint32_t parent; /* 0 for a root */
    uint32_t unit;
    enum span_kind kind;
    int64_t calls; /* can be negative for SPAN_ASYNC_OPEN, where an end was read but its begin was lost */
    int64_t filtered_calls; /* among them */
    struct histogram durations;
    uint64_t slow_from_ns;          /* not stored: a span that takes less is not among the slowest */
    struct interval_set *intervals; /* of async spans, or at a root of a device's work; on the wall clock */

    /* Not stored. */
    uint32_t root;            /* how many roots were added before its own */
    uint32_t depth;           /* 0 for a root */
    uint32_t recursion_depth; /* of the nearest ancestor with the same unit, or 0 */
    uint32_t path; /* in a profile: the node that stands for its path, whatever the kinds on the way and the
                      pass */
};

/* One event over stretches that are alike, of which only some were counted. See docs/rotation.md.
 * Zero it to start. Every field but the open cluster is a sum or a maximum, so two merge. */
struct observations {
    uint64_t stretches;
    uint64_t time_ns;
    uint64_t measured;
    uint64_t measured_time_ns;
    uint64_t sum;
    /* The longest of each, in the time that tells best how much work it was. */
    uint64_t longest_measured_ns;
    uint64_t longest_unmeasured_ns;

    /* Of the measured stretches alone: the kernel may keep one group waiting much longer than another. */
    uint64_t enabled_ns;
    uint64_t missed_ns;

    /* Stretches counted under one draw are not independent, so they are one cluster, of m stretches with
     * the count y. These are the sums over clusters of y^i * m^j. */
    uint64_t clusters;
    double yy, ym, mm;
    double yyy, yym, ymm, mmm;

    uint64_t open_draw;
    uint64_t open_measured;
    uint64_t open_sum;
};

/* The stretches of one path that lie between the same two boundaries: before its first child, between two
 * children, and so on. A span with no children is one stretch. */
struct site {
    uint32_t node;
    uint32_t after;  /* the child whose end starts the stretch, or 0 for the node's own begin */
    uint32_t before; /* the child whose begin ends it, or 0 for the node's own end */
};

struct sites {
    /* A site has observations for each column that rotates, at that column's place. */
    VECTOR(uint16_t) columns; /* by place */
    VECTOR(uint16_t) places;  /* by column: the place plus 1, or 0 */
    VECTOR(struct site) sites;
    VECTOR(struct observations) observations;
    struct map index; /* not stored */
};

/* Zero it to start. */
struct tree {
    uint32_t column_count;
    uint32_t root_count;
    VECTOR(struct node) nodes;   /* the first is unused */
    struct packed_array tallies; /* by node: one for each column */
    struct sites sites;

    /* Not stored. */
    struct map children;
    struct {
        uint32_t node;
        struct map depths; /* by unit: that of its innermost node at or above `node` */
    } deep_path;
};

/* The address lasts as packed_at() says. */
static inline struct tally *tree_tallies(const struct tree *tree, uint32_t node)
{
    return packed_at(&tree->tallies, node);
}

static inline uint32_t sites_width(const struct sites *sites)
{
    return (uint32_t)sites->columns.count;
}

static inline bool sites_have(const struct sites *sites, uint32_t column)
{
    return column < sites->places.capacity && sites->places.items[column];
}

/* Where a column's observations, or estimate, stand among those of a site, or node. */
static inline uint32_t sites_place(const struct sites *sites, uint32_t column)
{
    return sites->places.items[column] - 1U;
}

/* Gives a column the next place, unless it has one. The observations do not change. */
void sites_give_place(struct sites *sites, uint32_t column);

/* Reading sets each node's `root` and `depth`, and checks that its unit is below `unit_limit`. */
void code_tree(struct codec *codec, struct tree *tree, uint64_t unit_limit);

/* The nodes' intervals, of which it first sums all but about the latest `most` into bins. */
void code_tree_intervals(struct codec *codec, struct tree *tree, size_t most);

void node_free(struct node *node);
void tree_free(struct tree *tree);

#endif
