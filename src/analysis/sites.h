/* Gathers the samples that rotated events are estimated from.
 *
 * A site is the stretches of one path that lie between the same two boundaries: before its first child,
 * between two children, and so on. A span with no children is one stretch. */
#ifndef ERGON_ANALYSIS_SITES_H
#define ERGON_ANALYSIS_SITES_H

#include "analysis/sample.h"
#include "base/map.h"

struct site {
    uint32_t node;
    uint32_t after;  /* the child whose end starts the stretch, or 0 for the node's own begin */
    uint32_t before; /* the child whose begin ends it, or 0 for the node's own end */
};

/* Zero it to start. */
struct sites {
    uint64_t columns; /* those that rotate in any pass; a site has a sample for each */
    uint64_t draws;   /* so far, on all threads */
    VECTOR(struct site) sites;
    VECTOR(struct sample) samples;
    struct map index;
};

/* Returns the samples of a site, which is added if new. */
struct sample *sites_find(struct sites *sites, struct site site);

void sites_free(struct sites *sites);

static inline uint32_t sites_width(const struct sites *sites)
{
    return (uint32_t)__builtin_popcountll(sites->columns);
}

/* Where a column's sample, or estimate, stands among those of a site, or node. */
static inline uint32_t sites_place(const struct sites *sites, uint32_t column)
{
    return (uint32_t)__builtin_popcountll(sites->columns & ((1ULL << column) - 1));
}

#endif
