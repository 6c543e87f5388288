#include "events/ratio.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"

static const struct {
    const char *numerator;
    struct event_ratio ratio;
} named[] = {
    {"instructions", {"IPC", "cycles", false}},
    {"cache-misses", {"cache-miss-rate", "cache-references", true}},
    {"branch-misses", {"branch-miss-rate", "branches", true}},
    {"stalled-cycles-frontend", {"frontend-stall-rate", "cycles", true}},
    {"stalled-cycles-backend", {"backend-stall-rate", "cycles", true}},
};

bool event_ratio_of(const char *numerator, struct event_ratio *ratio)
{
    for (size_t i = 0; i < ARRAY_SIZE(named); i++) {
        if (strcmp(numerator, named[i].numerator) == 0) {
            *ratio = named[i].ratio;
            return true;
        }
    }
    /* The cache events: LLC-load-misses over LLC-loads, and so on. */
    const char *misses = strstr(numerator, "-misses");
    if (!misses || strcmp(misses, "-misses") != 0)
        return false;
    int length = (int)(misses - numerator);
    snprintf(ratio->name, sizeof ratio->name, "%.*s-miss-rate", length, numerator);
    snprintf(ratio->denominator, sizeof ratio->denominator, "%.*s%s", length, numerator,
             strstr(numerator, "prefetch") ? "es" : "s");
    ratio->is_rate = true;
    return true;
}

struct event_modes event_modes_of(const char *name)
{
    const char *start = name + strlen(name);
    for (const char *mark = start; mark > name && strchr(PERF_MODIFIERS ":/", mark[-1]) && *mark != '/';)
        if (strchr(":/", *--mark))
            start = mark;
    struct event_modes modes = {0};
    char *out = modes.letters;
    for (const char *letter = PERF_MODES; *letter; letter++)
        if (strchr(start, *letter))
            *out++ = *letter;
    return modes;
}
