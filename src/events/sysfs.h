/* The PMUs that the kernel describes in sysfs. */
#ifndef ERGON_EVENTS_SYSFS_H
#define ERGON_EVENTS_SYSFS_H

#include <sched.h>
#include <stddef.h>

#include "events/event.h"

#define PMU_NAME_SIZE 64

struct pmu {
    char name[PMU_NAME_SIZE];
    uint32_t type;
};

struct core_pmus {
    uint32_t count; /* 0 where the machine exposes no hardware counters */
    bool listed;    /* sysfs lists PMUs at all, so a count of 0 can be believed */
    struct pmu pmus[EVENT_MAX_CORE_PMUS];
};

typedef void name_visitor(void *context, const char *name);

/* $ERGON_SYSFS_ROOT if it holds `subdirectory`, else "/sys". */
const char *sysfs_root(const char *subdirectory);

/* Parses "3" or "0-7", and overwrites the dash. */
bool sysfs_parse_range(char *text, uint64_t *first, uint64_t *last);

/* Steps through a directory in byte order, apart from hidden entries. The last step frees the listing, so a
 * loop over it must not be left early. */
struct sysfs_listing {
    struct dirent **entries;
    int count;
    int next;
    const char *name;
};

struct sysfs_listing sysfs_list(const char *path_format, ...) PRINTF_LIKE(1);
bool sysfs_next(struct sysfs_listing *listing);

/* Reads the file DIRECTORY/FILE of a PMU; `directory` may be ".". Returns whether it is there. */
bool pmu_read(const struct pmu *pmu, const char *directory, const char *file, char *text, size_t size);
bool pmu_has(const struct pmu *pmu, const char *directory, const char *file);

/* Visits the names in a PMU's "format" or "events" directory, without the .scale and .unit side files. */
void pmu_each_name(const struct pmu *pmu, const char *directory, name_visitor *visit, void *context);

bool pmu_find(const char *name, struct pmu *pmu);

/* Steps through the PMUs in byte order, as they were when this process first asked. Zero it to start. */
struct pmu_walk {
    struct pmu_inventory *inventory;
    int next;
    struct pmu pmu;
};

bool pmu_next(struct pmu_walk *walk);

/* As pmu_each_name() for the "events" of the PMU that the walk is at, but with no system call after the
 * first. */
void pmu_each_alias(const struct pmu_walk *walk, name_visitor *visit, void *context);

/* The CPUs that a core PMU counts on. Returns false if it does not say. */
bool pmu_cpus(const struct pmu *pmu, cpu_set_t *cpus);

/* The order is the same in every process: an encoding's `core_pmu` is an index into it. */
void core_pmus_find(struct core_pmus *cores);

#endif
