/* Says where rotation and filters have left a figure empty, narrow or in doubt. */
#ifndef ERGON_ANALYSIS_QUERY_ROTATION_WARNINGS_H
#define ERGON_ANALYSIS_QUERY_ROTATION_WARNINGS_H

#include "analysis/load/profile.h"

void warn_of_rotation(struct string_set *warnings, const struct profile *profile);

#endif
