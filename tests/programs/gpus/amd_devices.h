/* The devices of both AMD stand-ins: a card, its second partition, and a card whose energy reads 0. */
#ifndef ERGON_TESTS_AMD_DEVICES_H
#define ERGON_TESTS_AMD_DEVICES_H

#include "stand_in.h"

static const uint64_t addresses[] = {0x10000c100, 0x11000c100, 0x10000c500};

static inline int read_energy(size_t device, uint64_t *steps, float *step_uj, uint64_t *timestamp)
{
    *steps = device < 2 ? counter(987654321, 20000000) : 0;
    *step_uj = 15.25F;
    *timestamp = 1;
    return fault("energy");
}

#endif
