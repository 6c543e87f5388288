/* Tells a true return address from a stale one, by whether the call before it can have led to the callee. */
#ifndef ERGON_STACKS_UNWIND_CALL_CHECK_H
#define ERGON_STACKS_UNWIND_CALL_CHECK_H

#include "stacks/unwind/instructions.h"
#include "stacks/unwind/rules.h"

#define CHECKED_CALLS (1 << 13)

struct call_checker {
    struct rules *rules;
    struct address_space *space;
    uint64_t verdicts[CHECKED_CALLS]; /* a hash of the two places, with the answer in its lowest bit */
};

/* The call before a return address. Where it goes through a PLT or a constant pointer that can be read, it is
 * given as direct. */
struct branch call_of(struct call_checker *checker, const struct code *caller);

bool call_can_reach(struct call_checker *checker, const struct code *caller, const struct code *callee);

#endif
