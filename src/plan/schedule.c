#include "plan/schedule.h"

#include "base/clock.h"

/* Switching then takes about 0.5% of the time. */
#define DWELL_PER_SWITCH_COST 200
#define SHORTEST_DWELL_NS (250 * NS_PER_US)

/* A unit draws at each call until it has had about this many a group. */
#define WELL_MEASURED_CALLS 64
/* After that, no one draw may cover more than this share of a group's part of the unit's calls. */
#define LEAST_DRAWS_PER_GROUP 8

/* SplitMix64 */
static uint64_t next_random(struct schedule *schedule)
{
    uint64_t value = schedule->random += 0x9e3779b97f4a7c15ULL;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
    value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
    return value ^ value >> 31;
}

static uint32_t nth_group(uint32_t groups, uint64_t n)
{
    for (n %= (uint64_t)__builtin_popcount(groups); n; n--)
        groups &= groups - 1;
    return (uint32_t)__builtin_ctz(groups);
}

/* Each round has every group once, in a new order. */
static uint32_t draw(struct schedule *schedule, uint32_t *round)
{
    *round = *round & schedule->groups ? *round & schedule->groups : schedule->groups;
    schedule->group = nth_group(*round, next_random(schedule));
    *round &= ~(1U << schedule->group);
    schedule->draws++;
    return schedule->group;
}

void schedule_init(struct schedule *schedule, enum rotate rotate, uint32_t interval, uint32_t groups,
                   uint64_t seed)
{
    *schedule = (struct schedule){.rotate = rotate, .interval = interval, .groups = groups, .random = seed};
    schedule->random = next_random(schedule);
    schedule->group = nth_group(groups, rotate == ROTATE_SEQUENCE ? 0 : next_random(schedule));
}

static void begin_in_sequence(struct schedule *schedule)
{
    schedule->group = nth_group(schedule->groups, schedule->calls / schedule->interval);
    schedule->draws += schedule->calls++ % schedule->interval == 0;
}

static void begin_in_interval(struct schedule *schedule, struct unit_turn *turn)
{
    if (!turn->calls_left || !(schedule->groups >> turn->group & 1)) {
        turn->group = draw(schedule, &turn->round);
        turn->calls_left = schedule->interval;
    }
    turn->calls_left--;
    schedule->group = turn->group;
}

/* A burst of calls shorter than a dwell would otherwise leave all groups but one with the unit's first,
 * cold calls alone. So a unit keeps forcing draws, ever further apart, unless others have been made. */
static void begin_in_dwell(struct schedule *schedule, struct unit_turn *turn)
{
    uint64_t count = (uint64_t)__builtin_popcount(schedule->groups);
    if (turn->calls < WELL_MEASURED_CALLS * count || turn->draws_seen == schedule->draws)
        draw(schedule, &turn->round);
    turn->draws_seen = schedule->draws;

    double measuredness = (double)turn->calls / (double)(WELL_MEASURED_CALLS * count);
    uint64_t most = min_u64(turn->calls / (LEAST_DRAWS_PER_GROUP * count), INT32_MAX);
    turn->free_calls =
        (uint32_t)(measuredness * measuredness < (double)most ? (uint64_t)(measuredness * measuredness)
                                                              : most);
    turn->calls += 1 + turn->free_calls;
}

void schedule_begin(struct schedule *schedule, struct unit_turn *turn)
{
    if (schedule->rotate == ROTATE_SEQUENCE)
        begin_in_sequence(schedule);
    else if (schedule->interval)
        begin_in_interval(schedule, turn);
    else if (turn->free_calls)
        turn->free_calls--;
    else
        begin_in_dwell(schedule, turn);
}

void schedule_end_dwell(struct schedule *schedule)
{
    draw(schedule, &schedule->round);
}

uint64_t schedule_dwell_ns(struct schedule *schedule, uint64_t switch_ns)
{
    /* Random, so that no period of the program can match it. */
    uint64_t mean_ns = max_u64(SHORTEST_DWELL_NS, DWELL_PER_SWITCH_COST * switch_ns);
    return mean_ns / 2 + next_random(schedule) % mean_ns;
}
