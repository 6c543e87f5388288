/* The check of a sensor. One that is there explains its own troubles; this explains one that is not. */
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "cli/doctor/checks.h"
#include "node/sampler/sensor_trial.h"

#define NO_VENDOR VENDOR_COUNT

static const struct about {
    const char *name;
    const char *subject;
    enum vendor vendor;
    const char *when_silent;  /* for a sensor that a machine need not have */
    const char *when_missing; /* these two are rows with no arguments */
    const char *when_denied;
} abouts[] = {
    {"powercap", "energy of CPUs and memory (RAPL)", NO_VENDOR, .when_denied = WARN_OPEN_RAPL_FILES},
    {"perf-power", "RAPL through perf", NO_VENDOR, .when_silent = "the kernel has no power PMU",
     .when_denied = WARN_ALLOW_WHOLE_CPU},
    {"cray", "energy of a Cray node", NO_VENDOR, .when_silent = "there is no /sys/cray/pm_counters"},
    {"nvml", "energy and activity of NVIDIA GPUs", VENDOR_NVIDIA, .when_missing = WARN_NO_NVML},
    {"level-zero", "energy and activity of Intel GPUs", VENDOR_INTEL, .when_missing = WARN_NO_LEVEL_ZERO},
    {"amd-smi", "energy and activity of AMD GPUs", VENDOR_AMD, .when_missing = WARN_NO_AMD_SMI},
    {"hwmon", "energy of other parts", NO_VENDOR, .when_silent = "no hwmon chip has an energy input"},
    {"infiniband", "InfiniBand traffic", NO_VENDOR, .when_silent = "there is no InfiniBand port"},
    {"network", "network traffic", NO_VENDOR, .when_silent = "there is no network interface to read"},
    {"cpu", "how busy the CPUs are", NO_VENDOR, .when_missing = WARN_NO_PROC_STAT},
    {"cpufreq", "the CPUs' frequency", NO_VENDOR,
     .when_silent = "the kernel has no cpufreq driver for these CPUs"},
    {"memory", "memory in use", NO_VENDOR, .when_missing = WARN_NO_PROC_MEMINFO},
};

static const struct about *find_about(const char *name)
{
    static const struct about any = {"", "a sensor", NO_VENDOR,
                                     .when_silent = "this machine shows no such sensor"};
    for (size_t i = 0; i < ARRAY_SIZE(abouts); i++)
        if (strcmp(abouts[i].name, name) == 0)
            return &abouts[i];
    return &any;
}

const char *sensor_subject(const char *name)
{
    return find_about(name)->subject;
}

static void explain_no_rapl(struct finding *finding)
{
    if (strcmp(machine.system.machine, "x86_64") != 0)
        finding_explain(finding, STATUS_ABSENT, "only Intel's and AMD's processors have RAPL");
    else if (machine.hypervisor[0])
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_NO_RAPL_IN_GUEST);
    else if (machine.container[0])
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_NO_RAPL_IN_CONTAINER);
    else
        finding_explain(finding, STATUS_UNAVAILABLE, WARN_NO_RAPL);
}

static void explain_silence(struct finding *finding, const struct about *about)
{
    if (about->when_silent)
        finding_explain(finding, STATUS_ABSENT, "%s", about->when_silent);
    else if (!about->when_missing)
        explain_no_rapl(finding);
    else if (about->vendor != NO_VENDOR)
        explain_no_library(finding, about->vendor, about->when_missing, "");
    else
        finding_explain(finding, STATUS_UNAVAILABLE, about->when_missing, "");
}

void check_sensor(struct finding *finding, const struct sensor *sensor)
{
    const struct about *about = find_about(sensor->name);
    struct sensor_trial trial = sensor_try(sensor);
    if (trial.channels && sensor->measures_no_energy)
        finding_detail(finding, "%u channel%s", trial.channels, plural(trial.channels));
    else if (trial.channels)
        finding_detail(finding, "%u channel%s, %u of energy", trial.channels, plural(trial.channels),
                       trial.energy_channels);

    if (trial.trouble)
        finding_explain(finding, trial.channels ? STATUS_LIMITED : STATUS_UNAVAILABLE, "%s", trial.trouble);
    else if (!trial.channels)
        explain_silence(finding, about);
    char error[FINDING_TEXT_SIZE];
    warning_field(error, sizeof error, finding->warning, "error");
    if (about->when_denied && strcmp(error, file_error_text(EACCES)) == 0) {
        finding->remedy[0] = '\0';
        finding_advise(finding, about->when_denied, "");
    }
}
