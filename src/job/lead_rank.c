#include "job/lead_rank.h"

static bool is_elsewhere;

bool is_lead_rank(void)
{
    return !is_elsewhere;
}

void lead_rank_set(bool is_here)
{
    is_elsewhere = !is_here;
}
