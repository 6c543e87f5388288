#include "probe/counters/custom.h"

#include <errno.h>

#include "base/text.h"
#include "events/names/parse.h"
#include "probe/counters/setup.h"
#include "probe/recorder.h"

#define UNIT_SIZE 32

static struct custom {
    uint64_t (*read)(void *context);
    void *context;
    char name[EVENT_NAME_SIZE];
    char unit[UNIT_SIZE];
} customs[CUSTOMS_MAX];

static _Atomic uint32_t custom_count;

/* They are numbered on from the plan's events. */
static void record(uint32_t number)
{
    struct meta_event event = {
        .index = recorder.plan.events.count + number,
        .available = true,
        .name = customs[number].name,
        .generic = "",
        .note = "",
        .unit = customs[number].unit,
    };
    meta_write(recorder.meta, &(struct meta_entry){.kind = BLOCK_EVENT, .event = event});
}

void custom_record_all(void)
{
    for (uint32_t number = 0; number < atomic_load(&custom_count); number++)
        record(number);
}

static bool is_taken(const char *name)
{
    bool taken = event_name_is_reserved(name);
    for (uint32_t i = 0; i < recorder.plan.events.count; i++)
        taken |= strcmp(name, recorder.plan.events.events[i].name) == 0;
    for (uint32_t i = 0; i < atomic_load(&custom_count); i++)
        taken |= strcmp(name, customs[i].name) == 0;
    return taken;
}

int custom_add(const char *name, const char *unit, uint64_t (*read)(void *context), void *context)
{
    uint32_t number = atomic_load(&custom_count);
    if (!name || !name[0] || !read || strlen(name) >= EVENT_NAME_SIZE || (unit && strlen(unit) >= UNIT_SIZE))
        return -EINVAL;
    if (is_taken(name))
        return -EEXIST;
    if (number == CUSTOMS_MAX)
        return -ENOSPC;
    customs[number] = (struct custom){.read = read, .context = context};
    text_copy(customs[number].name, EVENT_NAME_SIZE, name);
    text_copy(customs[number].unit, UNIT_SIZE, unit ? unit : "");
    if (recorder.meta)
        record(number);
    atomic_store(&custom_count, number + 1);
    recorder_bump_generation();
    return 0;
}

/* A pausing thread may be looking at the slots. */
static void add_slot(struct counters *counters, uint64_t origin)
{
    sigset_t saved;
    recorder_lock(&saved);
    uint32_t event = recorder.plan.events.count + counters->custom_count++;
    uint16_t slot = counters_add_slot(counters, (struct slot){SLOT_EVENT, SOURCE_CALLBACK, false, event});
    counters->arrays.last[slot] = origin;
    counters->has_edges = true;
    recorder_unlock(&saved);
}

bool custom_adopt(struct counters *counters)
{
    uint32_t first = counters->custom_count;
    uint32_t count = atomic_load(&custom_count);
    for (uint32_t number = first; number < count; number++)
        add_slot(counters, customs[number].read(customs[number].context));
    return count > first;
}

void custom_read(const struct counters *counters, uint64_t *counts)
{
    for (uint32_t number = 0; number < counters->custom_count; number++)
        counts[number] = customs[number].read(customs[number].context);
}
