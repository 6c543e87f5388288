/* Samples from perf: timers that copy a thread's registers and stack, and records of its switches. */
#ifndef ERGON_STACKS_CAPTURE_CAPTURE_H
#define ERGON_STACKS_CAPTURE_CAPTURE_H

#include "stacks/tasks/source.h"

extern const struct sample_source capture_source;

#endif
