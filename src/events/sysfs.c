#include "events/sysfs.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define DEVICES "bus/event_source/devices"

const char *sysfs_root(const char *subdirectory)
{
    const char *root = secure_getenv("ERGON_SYSFS_ROOT");
    char path[PATH_MAX];
    if (root && *root && file_path(path, "%s/%s", root, subdirectory) == 0 && access(path, F_OK) == 0)
        return root;
    return "/sys";
}

/* Whether the user's text can be used as one component of a path. */
static bool is_file_name(const char *name)
{
    return name[0] && name[0] != '.' && !strchr(name, '/');
}

bool sysfs_parse_range(char *text, uint64_t *first, uint64_t *last)
{
    const char *start = strsep(&text, "-");
    return text_to_u64(start, first) && text_to_u64(text ? text : start, last) && *first <= *last;
}

/* alphasort() would depend on the locale. */
static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

void sysfs_each_entry(const char *directory, name_visitor *visit, void *context)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, by_bytes);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

bool pmu_read(const struct pmu *pmu, const char *directory, const char *file, char *text, size_t size)
{
    return is_file_name(file) && file_read_text(text, size, "%s/" DEVICES "/%s/%s/%s", sysfs_root(DEVICES),
                                                pmu->name, directory, file) >= 0;
}

bool pmu_has(const struct pmu *pmu, const char *directory, const char *file)
{
    char text[8];
    return pmu_read(pmu, directory, file, text, sizeof text);
}

struct name_walk {
    name_visitor *visit;
    void *context;
};

static void visit_unless_side_file(void *context, const char *name)
{
    const struct name_walk *walk = context;
    if (!strchr(name, '.'))
        walk->visit(walk->context, name);
}

void pmu_each_name(const struct pmu *pmu, const char *directory, name_visitor *visit, void *context)
{
    char path[PATH_MAX];
    if (file_path(path, "%s/" DEVICES "/%s/%s", sysfs_root(DEVICES), pmu->name, directory) == 0)
        sysfs_each_entry(path, visit_unless_side_file, &(struct name_walk){visit, context});
}

bool pmu_find(const char *name, struct pmu *pmu)
{
    char text[32];
    uint64_t type = 0;
    if (!is_file_name(name) || !text_copy(pmu->name, sizeof pmu->name, name) ||
        !pmu_read(pmu, ".", "type", text, sizeof text) || !text_to_u64(text, &type) || type > UINT32_MAX)
        return false;
    pmu->type = (uint32_t)type;
    return true;
}

struct pmu_walk {
    void (*visit)(void *context, const struct pmu *pmu);
    void *context;
};

static void visit_pmu(void *context, const char *name)
{
    const struct pmu_walk *walk = context;
    struct pmu pmu;
    if (pmu_find(name, &pmu))
        walk->visit(walk->context, &pmu);
}

void pmu_each(void (*visit)(void *context, const struct pmu *pmu), void *context)
{
    char path[PATH_MAX];
    if (file_path(path, "%s/" DEVICES, sysfs_root(DEVICES)) == 0)
        sysfs_each_entry(path, visit_pmu, &(struct pmu_walk){visit, context});
}

bool pmu_cpus(const struct pmu *pmu, cpu_set_t *cpus)
{
    char text[1024];
    if (!pmu_read(pmu, ".", "cpus", text, sizeof text))
        return false;
    CPU_ZERO(cpus);
    for (char *rest = text; rest;) {
        uint64_t first = 0;
        uint64_t last = 0;
        if (!sysfs_parse_range(strsep(&rest, ","), &first, &last))
            return false;
        for (uint64_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    }
    return true;
}

/* Keeps them in order of type, which puts Intel's performance cores first. */
static void add_if_core(void *context, const struct pmu *pmu)
{
    struct core_pmus *cores = context;
    cores->listed = true;
    if (cores->count == EVENT_MAX_CORE_PMUS || (strcmp(pmu->name, "cpu") != 0 && !pmu_has(pmu, ".", "cpus")))
        return;
    uint32_t index = cores->count++;
    for (; index && cores->pmus[index - 1].type > pmu->type; index--)
        cores->pmus[index] = cores->pmus[index - 1];
    cores->pmus[index] = *pmu;
}

void core_pmus_find(struct core_pmus *cores)
{
    *cores = (struct core_pmus){0};
    pmu_each(add_if_core, cores);
}
