#include <ergon/ergon.h>

static ergon_id units[4];

#define BEGIN(unit) ergon_begin(units[unit])
#define END(unit) ergon_end(units[unit])
#include "harness.h"

int main(void)
{
    const char *const names[] = {"step", "load", "conv", "im2col"};
    for (int i = 0; i < 4; i++)
        units[i] = ergon_name(names[i]);
    return serve();
}
