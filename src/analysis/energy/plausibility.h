/* Finds the energy domains whose readings cannot be right, by those that they contain or lie in. */
#ifndef ERGON_ANALYSIS_ENERGY_PLAUSIBILITY_H
#define ERGON_ANALYSIS_ENERGY_PLAUSIBILITY_H

#include "format/archive/summary.h"

/* Takes each such domain's metric away, puts its parts into the total in its place, and adds a warning. More
 * readings could change the verdict, so the summary must not be stored afterwards. */
void plausibility_check(struct summary *summary);

#endif
