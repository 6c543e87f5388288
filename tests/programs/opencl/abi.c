/* Compiles only if ergon's declarations agree with Khronos's: a type or a constant may be defined twice only
 * alike. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "devices/opencl/abi.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CHECK(index, result, name, ...)                                                                      \
    _Static_assert(offsetof(cl_icd_dispatch, name) == index * sizeof(void *) && index < OPENCL_CALL_COUNT,   \
                   #name);                                                                                   \
    _Static_assert(__builtin_types_compatible_p(cl_api_##name, result(*)(__VA_ARGS__)), #name);
/* NOLINTEND(bugprone-macro-parentheses) */

OPENCL_CALLS(CHECK)
