#include "events/counters/catalogue.h"

#include <string.h>

#include "base/warnings/codes.h"
#include "events/counters/availability.h"
#include "events/names/generic.h"
#include "events/names/libpfm.h"
#include "events/names/parser_state.h"
#include "events/names/terms.h"
#include "events/names/tracepoint.h"

static bool libpfm_obstacle(char cause[EVENT_NOTE_SIZE])
{
    warning_format(cause, EVENT_NOTE_SIZE, WARN_NO_LIBPFM);
    return !libpfm_load();
}

const struct catalogue_section catalogue_sections[] = {
    {.kind = "software", .each = generic_each_software},
    {.kind = "hardware", .each = generic_each_hardware},
    {.kind = "cache", .each = generic_each_cache, .numerous = true},
    {.kind = "sysfs", .each = terms_each_alias, .numerous = true},
    {.kind = "libpfm", .each = libpfm_each, .obstacle = libpfm_obstacle, .numerous = true},
    {.kind = "tracepoint", .each = tracepoint_each, .obstacle = tracepoint_obstacle, .slow = true},
    {.kind = NULL},
};

bool catalogue_try_open(const char *name, const struct core_pmus *cores, struct event *event)
{
    struct event_error error;
    struct parser parser = {.text = name, .cores = cores, .event = event, .error = &error};
    if (!name[0] || strlen(name) >= EVENT_NAME_SIZE || resolve_entry(&parser))
        return false;
    event_try_open(event, cores);
    return true;
}
