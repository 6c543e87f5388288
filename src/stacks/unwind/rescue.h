/* Proposes the caller of a frame whose rule is missing, is wrong, or needs a register that is not known. */
#ifndef ERGON_STACKS_UNWIND_RESCUE_H
#define ERGON_STACKS_UNWIND_RESCUE_H

#include "stacks/unwind/walk.h"

/* Follows the frame pointer, if that leads to a return address. A function that has made no frame would hide
 * its caller from it, so then this gives that caller. */
bool rescue_by_frame_pointer(struct walk *walk, const struct frame *callee, struct frame *caller);

/* A search up the stack for return addresses into code that has rules. */
struct scan {
    uint64_t at;
    uint64_t end; /* past this, it looks only where registers point */
    uint64_t limit;
    uint64_t hint;             /* a place to try second, or 0 */
    bool has_passed_generated; /* return addresses into code without rules, which cannot be checked */
    bool has_passed_binary;
};

/* `limit` is the caller that the frame pointer gave, or NULL. */
struct scan scan_start(struct walk *walk, const struct frame *callee, const struct frame *limit);

/* Gives the next one whose call can have led to the callee. Returns false at the end. */
bool scan_next(struct walk *walk, struct scan *scan, const struct frame *callee, struct frame *caller);

/* Whether it looks like a kernel that has made itself an aligned buffer on the stack, and has no rule for
 * that. */
bool frame_is_realigned(const struct frame *frame);

/* Whether the callee's return address is in a link register that is not known. A scan then gives the caller
 * of its caller. */
bool frame_hides_caller(const struct frame *callee);

#endif
