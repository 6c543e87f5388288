#include <ergon/ergon.hpp>

#include <initializer_list>

static ergon_id units[4];

// The harness nests these properly, so a span can be a block.
// clang-format off
#define BEGIN(unit) { const ergon::span span##unit(units[unit])
#define END(unit) }
// clang-format on
#include "harness.h"

int main()
{
    size_t count = 0;
    for (const char *name : {"step", "load", "conv", "im2col"})
        units[count++] = ergon_name(name);
    return serve();
}
