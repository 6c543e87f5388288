/* What an assist needs of async spans. */
#ifndef ERGON_PROBE_API_ASYNC_H
#define ERGON_PROBE_API_ASYNC_H

#include <stdint.h>

/* Returns the path of an open async span, or 0 for any other token. */
uint32_t async_path_of(uint64_t token);

#endif
