/* Joins a part of a lane, folded into sums of its own, to the fold of all that came before it.
 *
 * A part that starts within a thread inherits that thread's open spans. It tallies none of them, but notes
 * what it adds to each and where each ends. Such a part has no rotation, and is not by phase. */
#ifndef ERGON_ANALYSIS_FOLD_STITCH_H
#define ERGON_ANALYSIS_FOLD_STITCH_H

#include "analysis/fold/fold_state.h"

/* Starts `part` where `before` has stopped, with every sum at 0. */
void stitch_inherit(struct fold *part, const struct fold *before);

/* Whether two folds would take the next block alike. */
bool stitch_fits(const struct fold *one, const struct fold *other);

/* The innermost span, or the thread, is inherited and ends now. */
void stitch_note_end(struct fold *part, enum span_kind kind);
void stitch_forget_ends(struct fold *part);

/* Adds the part's sums, and goes on with its thread if it has one. */
void stitch(struct fold *fold, const struct fold *part);

#endif
