#include "analysis/energy/containment.h"

#include <string.h>

#include "base/text.h"

/* "gpu-1-tile-0" and "gpu-1" are under "gpu-1", and "gpu-10" is not. */
static bool is_under(const char *name, const char *stem)
{
    return text_starts_with(name, stem) && (!name[strlen(stem)] || name[strlen(stem)] == '-');
}

static bool is_in_a_package(const char *part)
{
    return is_under(part, "core") || is_under(part, "uncore");
}

static bool is_of_cpus(const char *part)
{
    return is_under(part, "package") || is_in_a_package(part);
}

static bool is_of_platform(const char *part)
{
    return strcmp(part, "cpus") == 0 || is_of_cpus(part) || is_under(part, "dram");
}

/* One sensor may tell a package's dies apart where another does not. */
static bool share_socket(const char *a, const char *b)
{
    a += strcspn(a, "-");
    b += strcspn(b, "-");
    return is_under(a, b) || is_under(b, a);
}

/* Of "gpu-N". */
static size_t device_name_length(const char *part)
{
    return strlen("gpu-") + strcspn(part + strlen("gpu-"), "-");
}

/* A device's parts are named after what they lie in, but for its package, which holds all the tiles. */
static bool contains_on_device(const char *outer, const char *inner)
{
    size_t stem = device_name_length(outer);
    return is_under(inner, outer) || (strcmp(outer + stem, "-package") == 0 &&
                                      strncmp(outer, inner, stem) == 0 && is_under(inner + stem, "-tile"));
}

bool domain_contains(const char *outer, const char *inner)
{
    if (strcmp(outer, inner) == 0)
        return false;
    if (strcmp(outer, "node") == 0)
        return strcmp(inner, "psys") == 0 || is_of_platform(inner) || is_under(inner, "gpu") ||
               is_under(inner, "accel");
    if (strcmp(outer, "psys") == 0)
        return is_of_platform(inner);
    if (strcmp(outer, "cpus") == 0)
        return is_of_cpus(inner);
    if (strcmp(outer, "dram") == 0)
        return is_under(inner, "dram");
    if (is_under(outer, "package"))
        return is_in_a_package(inner) && share_socket(outer, inner);
    return text_starts_with(outer, "gpu-") && contains_on_device(outer, inner);
}

bool domain_may_overlap(const char *part)
{
    if (!text_starts_with(part, "gpu-"))
        return false;
    const char *rest = part + device_name_length(part);
    bool is_tile = text_starts_with(rest, "-tile-") && !strchr(rest + strlen("-tile-"), '-');
    return *rest && !is_tile && strcmp(rest, "-package") != 0;
}

bool domain_is_aggregate(const char *part)
{
    return strcmp(part, "node") == 0 || strcmp(part, "psys") == 0 || strcmp(part, "cpus") == 0 ||
           strcmp(part, "dram") == 0;
}
