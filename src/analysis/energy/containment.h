/* Which energy domains lie in which, told by their names. See docs/energy.md. */
#ifndef ERGON_ANALYSIS_ENERGY_CONTAINMENT_H
#define ERGON_ANALYSIS_ENERGY_CONTAINMENT_H

#include <stdbool.h>

/* Both are a channel's `part`. No domain contains itself, and one of an unknown kind lies in none. */
bool domain_contains(const char *outer, const char *inner);

/* Whether it may share joules with a domain that it neither contains nor lies in, as a card's `memory` and
 * `cores` may with its package and tiles. */
bool domain_may_overlap(const char *part);

/* Whether it spans several packages or cards, as `node`, `psys` and `cpus` do. */
bool domain_is_aggregate(const char *part);

#endif
