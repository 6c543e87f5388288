/* Whether a device's counter is summed or averaged over calls: one rule for the backends and for imports. */
#ifndef ERGON_DEVICES_CORE_AGGREGATION_H
#define ERGON_DEVICES_CORE_AGGREGATION_H

#include <stdbool.h>

/* The generic names of devices' counters. A ratio is a share, a rate or a constant. */
#define GENERIC_SUMMED "amount"
#define GENERIC_RATIO "ratio"

/* A counter is a ratio if either says so. `formula` is in the notation of AMD's derived counters. */
bool name_is_of_ratio(const char *name);
bool formula_is_of_ratio(const char *formula);

#endif
