/* The keys that an input file may have: ergon's options, and rocprofv3's. A - is the same as a _. */
#ifndef ERGON_PLAN_INPUT_KEYS_H
#define ERGON_PLAN_INPUT_KEYS_H

#include "base/text/suggest.h"
#include "plan/plan.h"

/* These follow the OPTION_IDs. */
enum {
    KEY_OUTPUT_FILE = OPTION_COUNT,
    KEY_OUTPUT_FORMAT,
    KEY_JOBS,
    KEY_UNUSED, /* rocprofv3 has it, and ergon has no use for it */
    KEY_COMMENT,
    KEY_UNKNOWN,
};

bool key_is(const char *name, const char *key);

/* Returns an OPTION_ID, or one of the above. */
int key_find(const char *name);

struct suggestion key_suggest(const char *name);

#endif
