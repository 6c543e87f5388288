#include "events/sysfs.h"

#include <dirent.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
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

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct sysfs_listing sysfs_list(const char *path_format, ...)
{
    char path[PATH_MAX];
    FORMAT_VARARGS(vsnprintf, path, sizeof path, path_format);
    struct sysfs_listing listing = {0};
    listing.count = scandir(path, &listing.entries, is_shown, by_bytes);
    return listing;
}

bool sysfs_next(struct sysfs_listing *listing)
{
    if (listing->next)
        free(listing->entries[listing->next - 1]);
    listing->name = listing->next < listing->count ? listing->entries[listing->next++]->d_name : NULL;
    if (!listing->name)
        free(listing->entries);
    return listing->name != NULL;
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

void pmu_each_name(const struct pmu *pmu, const char *directory, name_visitor *visit, void *context)
{
    struct sysfs_listing entry =
        sysfs_list("%s/" DEVICES "/%s/%s", sysfs_root(DEVICES), pmu->name, directory);
    while (sysfs_next(&entry))
        if (!strchr(entry.name, '.'))
            visit(context, entry.name);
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

/* A server has over a hundred PMUs, and a list can have thousands of names to look for in them. So sysfs is
 * read once. Threads may race to fill these in; what they allocate is kept for good. */
struct pmu_inventory {
    const struct pmu_inventory *older;
    char root[PATH_MAX];
    int count;
    struct listed_pmu {
        struct pmu pmu;
        bool is_core;
        _Atomic(struct sysfs_listing *) aliases; /* once they are asked for */
    } pmus[];
};

static struct pmu_inventory *take_inventory(void)
{
    static _Atomic(struct pmu_inventory *) latest;
    const char *root = sysfs_root(DEVICES);
    struct pmu_inventory *inventory = atomic_load(&latest);
    if (inventory && strcmp(inventory->root, root) == 0)
        return inventory;
    struct sysfs_listing listing = sysfs_list("%s/" DEVICES, root);
    inventory = listing.count > 0
                    ? calloc(1, sizeof *inventory + (size_t)listing.count * sizeof *inventory->pmus)
                    : NULL;
    for (struct pmu pmu; sysfs_next(&listing);)
        if (inventory && pmu_find(listing.name, &pmu))
            inventory->pmus[inventory->count++] = (struct listed_pmu){
                pmu, .is_core = strcmp(pmu.name, "cpu") == 0 || pmu_has(&pmu, ".", "cpus")};
    if (inventory) {
        text_copy(inventory->root, sizeof inventory->root, root);
        inventory->older = atomic_exchange(&latest, inventory);
    }
    return inventory;
}

static struct listed_pmu *current(const struct pmu_walk *walk)
{
    return &walk->inventory->pmus[walk->next - 1];
}

bool pmu_next(struct pmu_walk *walk)
{
    if (!walk->next)
        walk->inventory = take_inventory();
    if (!walk->inventory || walk->next++ == walk->inventory->count)
        return false;
    walk->pmu = current(walk)->pmu;
    return true;
}

void pmu_each_alias(const struct pmu_walk *walk, name_visitor *visit, void *context)
{
    struct sysfs_listing *aliases = atomic_load(&current(walk)->aliases);
    if (!aliases && (aliases = malloc(sizeof *aliases))) {
        *aliases = sysfs_list("%s/" DEVICES "/%s/events", walk->inventory->root, walk->pmu.name);
        atomic_store(&current(walk)->aliases, aliases);
    }
    for (int i = 0; aliases && i < aliases->count; i++)
        if (!strchr(aliases->entries[i]->d_name, '.'))
            visit(context, aliases->entries[i]->d_name);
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
void core_pmus_find(struct core_pmus *cores)
{
    *cores = (struct core_pmus){0};
    for (struct pmu_walk walk = {0}; pmu_next(&walk);) {
        cores->listed = true;
        if (!current(&walk)->is_core || cores->count == EVENT_MAX_CORE_PMUS)
            continue;
        uint32_t index = cores->count++;
        for (; index && cores->pmus[index - 1].type > walk.pmu.type; index--)
            cores->pmus[index] = cores->pmus[index - 1];
        cores->pmus[index] = walk.pmu;
    }
}
