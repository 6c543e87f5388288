/* Keeps the sampler's CPU time in bounds, by reading costly channels less often. */
#ifndef ERGON_NODE_SAMPLER_BUDGET_H
#define ERGON_NODE_SAMPLER_BUDGET_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* A sensor's channels of one kind form a batch, and are read on the same ticks. */
enum batch_kind {
    BATCH_QUICK_ENERGY,
    BATCH_SLOW_ENERGY,
    BATCH_QUICK,
    BATCH_SLOW,
    BATCH_KIND_COUNT,
};

/* The CPU time of one round of each of a sensor's batches; 0 for one that is empty. */
struct sensor_costs {
    _Atomic uint64_t round_ns[BATCH_KIND_COUNT];
};

struct budget {
    uint64_t period_ns;
    struct sensor_costs *sensors;
    size_t sensor_count;
};

/* Returns how many ticks to leave between the rounds of a batch, from 1. Any thread. */
uint64_t budget_stride(const struct budget *budget, enum batch_kind kind, uint64_t round_ns);

#endif
