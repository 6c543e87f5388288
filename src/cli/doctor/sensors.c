/* The check of a sensor. One that is there explains its own troubles; this explains one that is not. */
#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "node/sampler/sensor_trial.h"

#define NO_VENDOR VENDOR_COUNT

static const struct about {
    const char *name;
    const char *subject;
    enum vendor vendor;
    const char *when_silent; /* if it has a remedy, every machine should have the sensor */
    const char *when_denied;
} abouts[] = {
    {"powercap", "energy of CPUs and memory (RAPL)", NO_VENDOR,
     .when_denied = "only root may since Linux 5.10, so run 'chmod a+r /sys/class/powercap/*/energy_uj' as "
                    "root, at each boot"},
    {"perf-power", "RAPL through perf", NO_VENDOR, .when_silent = "the kernel has no power PMU",
     .when_denied = "run 'sysctl kernel.perf_event_paranoid=0' as root, or run with CAP_PERFMON"},
    {"cray", "energy of a Cray node", NO_VENDOR, .when_silent = "there is no /sys/cray/pm_counters"},
    {"nvml", "energy and activity of NVIDIA GPUs", VENDOR_NVIDIA,
     .when_silent = "libnvidia-ml.so.1 is missing, or finds no GPU; install NVIDIA's driver, or start the "
                    "container with --gpus all"},
    {"level-zero", "energy and activity of Intel GPUs", VENDOR_INTEL,
     .when_silent = "libze_loader.so.1 is missing, or finds no GPU; install the Level Zero loader and "
                    "Intel's driver for it (Debian: libze1 and libze-intel-gpu1), and join the group render"},
    {"amd-smi", "energy and activity of AMD GPUs", VENDOR_AMD,
     .when_silent =
         "neither libamd_smi.so nor librocm_smi64.so finds a GPU; load the amdgpu module, and install ROCm's "
         "amd-smi-lib or Debian's librocm-smi64-1"},
    {"hwmon", "energy of other parts", NO_VENDOR, .when_silent = "no hwmon chip has an energy input"},
    {"infiniband", "InfiniBand traffic", NO_VENDOR, .when_silent = "there is no InfiniBand port"},
    {"network", "network traffic", NO_VENDOR, .when_silent = "there is no network interface to read"},
    {"cpu", "how busy the CPUs are", NO_VENDOR, .when_silent = "/proc/stat cannot be read; mount /proc"},
    {"cpufreq", "the CPUs' frequency", NO_VENDOR,
     .when_silent = "the kernel has no cpufreq driver for these CPUs"},
    {"memory", "memory in use", NO_VENDOR, .when_silent = "/proc/meminfo cannot be read; mount /proc"},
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

static void explain_no_rapl(struct finding *finding, const struct machine *machine)
{
    if (strcmp(machine->system.machine, "x86_64") != 0)
        finding_explain(finding, STATUS_ABSENT, "only Intel's and AMD's processors have RAPL");
    else if (machine->hypervisor[0])
        finding_explain(finding, STATUS_UNAVAILABLE,
                        "this virtual machine shows no RAPL zone; measure energy on bare metal");
    else if (machine->container[0])
        finding_explain(
            finding, STATUS_UNAVAILABLE,
            "this container shows no RAPL zone; unmask /sys/devices/virtual/powercap (in Docker: "
            "--security-opt systempaths=unconfined), and run 'modprobe intel_rapl_msr' on the host");
    else
        finding_explain(finding, STATUS_UNAVAILABLE,
                        "the kernel shows no RAPL zone; run 'modprobe intel_rapl_msr' as root, for AMD too");
}

static void explain_silence(struct finding *finding, const struct machine *machine, const struct about *about)
{
    if (!about->when_silent)
        explain_no_rapl(finding, machine);
    else if (about->vendor != NO_VENDOR)
        explain_no_library(finding, machine, about->vendor, about->when_silent);
    else
        finding_explain(finding, strchr(about->when_silent, ';') ? STATUS_UNAVAILABLE : STATUS_ABSENT, "%s",
                        about->when_silent);
}

void check_sensor(struct finding *finding, const struct machine *machine, const struct check *check)
{
    const struct about *about = find_about(check->id);
    struct sensor_trial trial = sensor_try(check->sensor);
    const char *plural = trial.channels == 1 ? "" : "s";
    if (trial.channels && check->sensor->measures_no_energy)
        finding_detail(finding, "%u channel%s", trial.channels, plural);
    else if (trial.channels)
        finding_detail(finding, "%u channel%s, %u of energy", trial.channels, plural, trial.energy_channels);

    if (trial.trouble)
        finding_explain(finding, trial.channels ? STATUS_LIMITED : STATUS_UNAVAILABLE, "%s", trial.trouble);
    else if (!trial.channels)
        explain_silence(finding, machine, about);
    if (about->when_denied && strstr(finding->cause, file_error_text(EACCES)))
        text_copy(finding->remedy, sizeof finding->remedy, about->when_denied);
}
