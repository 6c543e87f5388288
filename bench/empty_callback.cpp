// Gives libtorch an operator callback that does nothing. What that adds to an operator is libtorch's own
// share of any tool's cost.
#include <dlfcn.h>

#include <memory>

#include "hooks/pytorch/abi.h"

static std::unique_ptr<int> start(const void *)
{
    return nullptr;
}

static void end(const void *, void *)
{
}

// `library` is a loaded file that needs libtorch.
extern "C" __attribute__((visibility("default"))) void add_empty_callback(const char *library)
{
    callback empty = {reinterpret_cast<void (*)()>(start), end, 1, {}};
    empty.flags[SCOPE_OPERATOR] = true;
    void *add = dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), ADD_GLOBAL_CALLBACK);
    reinterpret_cast<decltype(libtorch::add_global_callback)>(add)(empty);
}
