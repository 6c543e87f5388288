/* Shortens a process's meta entries for the summary, where they stay however long the run. */
#ifndef ERGON_FORMAT_COMPACT_H
#define ERGON_FORMAT_COMPACT_H

#include "format/codec.h"

/* Adds up the entries of like changes of phase, and keeps only the first pause. Their times are in the spans.
 */
void meta_compact(byte_string *meta);

#endif
