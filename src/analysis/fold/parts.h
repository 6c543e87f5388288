/* Spreads the fold of a host over the cores. A part is a whole lane, or one segment of a long one. */
#ifndef ERGON_ANALYSIS_FOLD_PARTS_H
#define ERGON_ANALYSIS_FOLD_PARTS_H

#include "analysis/fold/fold_state.h"

struct parts;

/* Starts on what the processes have left to fold. Returns NULL where one core would do as well. */
struct parts *parts_start(struct process *processes, size_t count, enum fold_views view);

/* Does what fold_read() and fold_end_lane() would, or returns false if the lane has no parts. Call it for
 * every lane, in order. */
bool parts_fold_lane(struct parts *parts, struct fold *fold, const struct run_lane *lane,
                     struct lane_cursor *cursor);

void parts_finish(struct parts *parts);

#endif
