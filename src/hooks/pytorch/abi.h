/* The part of libtorch's private C++ interface that the hook uses: see ATen/record_function.h. */
#ifndef ERGON_HOOKS_PYTORCH_ABI_H
#define ERGON_HOOKS_PYTORCH_ABI_H

#include <stdbool.h>
#include <stdint.h>

/* at::getStepCallbacksUnlessEmpty(RecordScope), which the dispatcher calls before every operator. */
#define OPERATOR_QUERY "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE"
/* at::getStepCallbacks(RecordScope), which a range that C++ code opens before any operator calls. */
#define RANGE_QUERY "_ZN2at16getStepCallbacksENS_11RecordScopeE"
#define ADD_GLOBAL_CALLBACK "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"

#define SCOPE_OPERATOR 0 /* RecordScope::FUNCTION */
#define USUAL_SCOPE_COUNT 10
#define MOST_SCOPES 32

/* at::RecordFunctionCallback. It is trivially copyable, so C passes it by value as C++ does. */
struct callback {
    void (*start)(void);
    void (*end)(const void *record_function, void *context);
    double sampling_probability;
    /* One for each scope; then needs_inputs and its kin, and room for members that a release may add. */
    bool flags[4 * MOST_SCOPES];
};

struct libtorch {
    uint64_t (*add_global_callback)(struct callback callback);
    const char *(*name)(const void *record_function);
    bool (*is_async)(const void *record_function);
};

/* Tries all this on the library that is loaded. Returns NULL, having set `scope_count`, or what is amiss. It
 * leaves no callback behind. Not reentrant. */
const char *pytorch_trial(const struct libtorch *libtorch, unsigned *scope_count);

#endif
