#include "node/sampler/budget.h"

#include "base/clock.h"

/* Of one core, at the default period or a longer one. A shorter period buys as much for each tick. */
#define CORE_SHARE 0.0018
/* The same, where it takes more to read energy often enough to fit it to spans. */
#define CORE_SHARE_FOR_ENERGY 0.0036
#define DEFAULT_PERIOD_NS (50 * NS_PER_MS)
/* The part of the budget that the other batches keep, whatever those at the full rate take. */
#define RESERVED_PART 0.25
#define FULL_RATE_ROUND_MAX_NS (500 * NS_PER_US)
/* Well within the minutes that an energy counter takes to wrap. */
#define INTERVAL_MAX_NS (30 * NS_PER_S)

static const double weights[BATCH_KIND_COUNT] = {
    [BATCH_QUICK_ENERGY] = 12,
    [BATCH_SLOW_ENERGY] = 12,
    [BATCH_QUICK] = 1,
    [BATCH_SLOW] = 1,
};

static bool keeps_full_rate(enum batch_kind kind, uint64_t round_ns)
{
    return kind == BATCH_QUICK_ENERGY && round_ns <= FULL_RATE_ROUND_MAX_NS;
}

/* Batches that need less than `allowance_ns` a tick for each unit of weight leave the rest to the others.
 * Returns the allowance that results. */
static double redistribute(const struct budget *budget, double core_share, double allowance_ns)
{
    double full_rate_ns = 0;
    double satisfied_ns = 0;
    double wanting_weight = 0;
    for (size_t i = 0; i < budget->sensor_count; i++) {
        for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++) {
            uint64_t round_ns = atomic_load(&budget->sensors[i].round_ns[kind]);
            if (keeps_full_rate(kind, round_ns))
                full_rate_ns += (double)round_ns;
            else if ((double)round_ns <= allowance_ns * weights[kind])
                satisfied_ns += (double)round_ns;
            else
                wanting_weight += weights[kind];
        }
    }
    double tick_ns = core_share * (double)max_u64(budget->period_ns, DEFAULT_PERIOD_NS);
    double left_ns = tick_ns - full_rate_ns;
    if (left_ns < RESERVED_PART * tick_ns)
        left_ns = RESERVED_PART * tick_ns;
    return wanting_weight > 0 ? (left_ns - satisfied_ns) / wanting_weight : allowance_ns;
}

uint64_t budget_stride(const struct budget *budget, enum batch_kind kind, uint64_t round_ns)
{
    if (keeps_full_rate(kind, round_ns))
        return 1;
    double core_share = kind == BATCH_QUICK || kind == BATCH_SLOW ? CORE_SHARE : CORE_SHARE_FOR_ENERGY;
    double allowance_ns = 1;
    for (double more_ns; (more_ns = redistribute(budget, core_share, allowance_ns)) > allowance_ns;)
        allowance_ns = more_ns;
    uint64_t stride = 1 + (uint64_t)((double)round_ns / (allowance_ns * weights[kind]));
    return max_u64(1, min_u64(stride, INTERVAL_MAX_NS / budget->period_ns));
}
