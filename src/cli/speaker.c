#include "cli/speaker.h"

static bool is_elsewhere;

bool speaker_is_here(void)
{
    return !is_elsewhere;
}

void speaker_set(bool is_here)
{
    is_elsewhere = !is_here;
}
