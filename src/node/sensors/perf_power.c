/* RAPL, through the perf `power` PMU. The kernel takes out the wraps. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "events/counters/perf.h"
#include "events/names/terms.h"
#include "node/sensors/sensor_file.h"

#define CPU_DIRECTORY "%s/devices/system/cpu"
#define UJ_PER_J 1e6

static const struct kind {
    const char *event;
    const char *part;
    enum domain_kind domain;
} kinds[] = {
    {"energy-pkg", "package", DOMAIN_PACKAGE},   {"energy-cores", "core", DOMAIN_IN_PACKAGE},
    {"energy-gpu", "uncore", DOMAIN_IN_PACKAGE}, {"energy-ram", "dram", DOMAIN_DRAM},
    {"energy-psys", "psys", DOMAIN_PLATFORM},
};

/* One CPU of the PMU's mask, which stands for a package or a die. */
struct site {
    uint64_t cpu;
    uint64_t package;
    uint32_t die;
    bool shares_package;
};

static VECTOR(struct site) sites;

static void add_site(uint64_t cpu)
{
    char directory[PATH_MAX];
    struct site site = {.cpu = cpu};
    file_path(directory, CPU_DIRECTORY "/cpu%u/topology", sensor_root(), (unsigned)cpu);
    if (!sensor_number_in(directory, "physical_package_id", &site.package))
        site.package = sites.count;
    VECTOR_EACH(other, &sites) {
        if (other->package != site.package)
            continue;
        /* Intel's dies have a counter each. Older kernels list AMD's too, which all show the socket's. */
        if (sensor_cpu_vendor() != CPU_INTEL)
            return;
        other->shares_package = site.shares_package = true;
        site.die++;
    }
    *VECTOR_PUSH(&sites) = site;
}

static bool find_sites(const struct pmu *pmu)
{
    char mask[1024];
    if (!pmu_read(pmu, ".", "cpumask", mask, sizeof mask))
        return false;
    for (char *rest = mask; rest;) {
        uint64_t first = 0;
        uint64_t last = 0;
        if (!sysfs_parse_range(strsep(&rest, ","), &first, &last) || last > UINT16_MAX)
            return false;
        for (uint64_t cpu = first; cpu <= last; cpu++)
            add_site(cpu);
    }
    return true;
}

/* Returns the joules in a count, or 0. */
static double read_scale(const struct pmu *pmu, const struct kind *kind)
{
    char name[32];
    char text[64];
    char *end = NULL;
    snprintf(name, sizeof name, "%s.scale", kind->event);
    if (!pmu_read(pmu, "events", name, text, sizeof text))
        return 0;
    double scale = strtod(text, &end);
    return scale > 0 && scale <= 1 && !*end ? scale : 0;
}

static void add_counter(const struct kind *kind, const struct site *site, struct perf_event_attr *attributes,
                        double scale)
{
    int fd = perf_open_on(attributes, -1, (int)site->cpu, -1);
    if (fd < 0) {
        sensor_explain(WARN_POWER_EVENT_FAILED, kind->event, file_error_text(fd),
                       fd == -EACCES || fd == -EPERM
                           ? "it needs kernel.perf_event_paranoid at 0 or below, or CAP_PERFMON"
                           : "'perf stat -a' should fail likewise: check the kernel's rapl module");
        return;
    }
    char part[64];
    int length = snprintf(part, sizeof part, "%s-%u", kind->part, (unsigned)site->package);
    if (site->shares_package)
        snprintf(part + length, sizeof part - length, "-die-%u", site->die);
    struct sensor_channel channel = {
        .about = {.quantity = QUANTITY_ENERGY, .name = "energy"},
        .domain = kind->domain,
        .package = (uint32_t)site->package,
        .scale = scale * UJ_PER_J,
    };
    channel.about.part = kind->domain == DOMAIN_PLATFORM ? kind->part : part;
    sensor_add_channel(&channel, (void *)(intptr_t)fd);
}

static void add_kind(const struct pmu *pmu, const struct kind *kind)
{
    struct event_encoding encoding = {0};
    double scale = read_scale(pmu, kind);
    if (scale <= 0 || !terms_encode_alias(pmu, kind->event, &encoding)) {
        sensor_explain(WARN_POWER_EVENT_GARBLED, kind->event);
        return;
    }
    struct perf_event_attr attributes = {
        .size = sizeof attributes, .type = pmu->type, .config = encoding.config};
    size_t count = kind->domain == DOMAIN_PLATFORM ? 1 : sites.count;
    for (size_t i = 0; i < min_u64(count, sites.count); i++)
        add_counter(kind, &sites.items[i], &attributes, scale);
}

static void open_power(void)
{
    char path[PATH_MAX];
    struct pmu pmu;
    file_path(path, "%s/bus/event_source/devices/power", sensor_root());
    if (access(path, F_OK) != 0 || !pmu_find("power", &pmu))
        return;
    bool has_sites = find_sites(&pmu);
    if (!has_sites)
        sensor_explain(WARN_CPUMASK_GARBLED, path);
    for (size_t i = 0; has_sites && i < ARRAY_SIZE(kinds); i++)
        if (pmu_has(&pmu, "events", kinds[i].event))
            add_kind(&pmu, &kinds[i]);
}

static enum sensor_result read_power(void *handle, uint64_t *raw)
{
    ssize_t length = file_read((int)(intptr_t)handle, raw, sizeof *raw);
    if (length == sizeof *raw)
        return SENSOR_READ;
    sensor_explain(WARN_POWER_READ_FAILED, length < 0 ? file_error_text((int)length) : "it has ended");
    return SENSOR_FAILED;
}

const struct sensor sensor_perf_power = {
    .name = "perf-power",
    .open = open_power,
    .read = read_power,
    .has_independent_channels = true,
};
