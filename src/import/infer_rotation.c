#include "import/infer_rotation.h"

#include <stdlib.h>

#include "base/hash.h"

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static struct stays *stays_of(struct rotation *rotation, const struct dispatch_part *part, bool of_kernel)
{
    uint64_t key = hash_u64(part->key.major << 32 | part->device) + (of_kernel ? part->name + 1 : 0);
    struct stays *stays = VECTOR_AT(&rotation->stays, map_number(&rotation->index, key));
    stays->is_of_kernel = of_kernel;
    stays->process = (uint32_t)part->key.major;
    return stays;
}

/* The same for the same counters, in any order. */
static uint64_t group_of(const struct dispatch_part *part)
{
    uint64_t group = 0;
    VECTOR_EACH(count, &part->counts)
        group += hash_u64(hash_u64(count->counter + 1) + 1);
    return group;
}

static void add_dispatch(struct stays *stays, uint64_t group)
{
    if (group != stays->group) {
        stays->divisor = common_divisor(stays->divisor, stays->length);
        stays->length = 0;
        stays->draws++;
    }
    stays->group = group;
    stays->longest = max_u64(stays->longest, ++stays->length);
}

/* An operator lacks a metric because it does not apply. */
static bool has_group(const struct dispatch_part *part)
{
    return part->counts.count && part->kind != SOURCE_OPERATORS;
}

void rotation_observe(struct rotation *rotation, const struct import *import,
                      const struct dispatch_part *part)
{
    struct pass_rotation *pass = VECTOR_AT(&rotation->passes, set_of_process(import, part->key.major)->pass);
    if (!pass->slots)
        pass->slots = heap_zeroed(import->slots.count, sizeof *pass->slots);
    struct stays *device = NULL;
    uint32_t group_bit = 0;
    if (has_group(part)) {
        uint64_t group = group_of(part);
        if (map_add(&pass->groups, group))
            group_bit = 1U << (pass->groups.count - 1) % GROUPS_MAX;
        add_dispatch(stays_of(rotation, part, true), group);
        device = stays_of(rotation, part, false);
        add_dispatch(device, group);
        if (!device->dispatches++)
            device->times_on = heap_zeroed(import->slots.count, sizeof *device->times_on);
    }
    VECTOR_EACH(count, &part->counts) {
        uint32_t slot = import->counters.items[count->counter].slot_plus_one;
        if (!slot--)
            continue;
        pass->slots[slot].is_used = true;
        pass->slots[slot].groups |= group_bit;
        if (device)
            device->times_on[slot]++;
    }
}

void rotation_settle(struct rotation *rotation, const struct import *import)
{
    VECTOR_EACH(stays, &rotation->stays) {
        uint32_t number = set_of_process(import, stays->process)->pass;
        struct pass_rotation *pass = &rotation->passes.items[number];
        struct stays *all = stays->is_of_kernel ? &pass->of_kernels : &pass->of_devices;
        for (size_t slot = 0; stays->times_on && slot < import->slots.count; slot++) {
            bool rotates = stays->times_on[slot] && stays->times_on[slot] < stays->dispatches;
            pass->rotates |= rotates;
            pass->slots[slot].rotates |= rotates;
            pass->slots[slot].is_lacking |= !stays->times_on[slot];
        }
        /* One that never changed its group says nothing of the interval. */
        all->longest = stays->divisor ? max_u64(all->longest, stays->longest) : all->longest;
        all->divisor = common_divisor(all->divisor, stays->divisor);
        stays->group = stays->length = stays->draws = 0;
    }
}

static bool is_in_sequence(const struct pass_rotation *pass)
{
    return pass->of_devices.divisor && pass->of_devices.longest == pass->of_devices.divisor;
}

/* A kernel meets each group once a round, so it can have the same one twice in a row, and no more. */
static bool is_balanced(const struct pass_rotation *pass)
{
    return !is_in_sequence(pass) && pass->of_kernels.divisor &&
           pass->of_kernels.longest <= 2 * pass->of_kernels.divisor;
}

struct meta_schedule rotation_schedule(const struct rotation *rotation, uint32_t pass)
{
    const struct pass_rotation *of_pass = &rotation->passes.items[pass];
    struct meta_schedule schedule = {.pass = pass};
    if (!of_pass->rotates)
        return schedule;
    schedule.group_count = (uint32_t)min_u64(of_pass->groups.count, GROUPS_MAX);
    schedule.in_sequence = is_in_sequence(of_pass);
    schedule.interval = (uint32_t)(schedule.in_sequence   ? of_pass->of_devices.divisor
                                   : is_balanced(of_pass) ? of_pass->of_kernels.divisor
                                                          : 0);
    return schedule;
}

uint64_t rotation_draw(struct rotation *rotation, uint32_t pass, const struct dispatch_part *part)
{
    const struct pass_rotation *of_pass = &rotation->passes.items[pass];
    if (!of_pass->rotates || !has_group(part))
        return 0;
    struct stays *stays = stays_of(rotation, part, is_balanced(of_pass));
    if (is_balanced(of_pass))
        return stays->length++ / of_pass->of_kernels.divisor + 1;
    add_dispatch(stays, group_of(part));
    return stays->draws;
}

void rotation_free(struct rotation *rotation)
{
    VECTOR_EACH(pass, &rotation->passes) {
        map_free(&pass->groups);
        free(pass->slots);
    }
    VECTOR_EACH(stays, &rotation->stays)
        free(stays->times_on);
    free(rotation->passes.items);
    free(rotation->stays.items);
    map_free(&rotation->index);
}
