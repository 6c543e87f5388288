#include "cli/doctor/machine.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/containers/heap.h"
#include "base/file.h"
#include "base/text.h"
#include "format/record/meta.h"
#include "node/sensors/sensor_file.h"

/* Older kernel headers lack its name. */
#define CAPABILITY_PERFMON 38

#define PCI_CLASS_DISPLAY 0x03
#define PCI_CLASS_ACCELERATOR 0x12

struct machine machine;

const char *const vendor_names[VENDOR_COUNT] = {"NVIDIA", "AMD", "Intel", "Ascend"};

static void read_status(const char *key, char value[FACT_SIZE])
{
    FILE *file = fopen("/proc/self/status", "re");
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    const char *found = NULL;
    while (file && !found && getline(&line, &size, file) > 0) {
        const char *after = text_starts_with(line, key) ? line + strlen(key) : "";
        after += strspn(after, " \t");
        found = *after == ':' ? after + 1 + strspn(after + 1, " \t") : NULL;
    }
    text_copy(value, FACT_SIZE, found ? found : "");
    value[strcspn(value, "\n")] = '\0';
    if (file)
        fclose(file);
}

uint64_t machine_limit(int resource)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : limit.rlim_cur;
}

static long parse_setting(const char *text)
{
    char *end = NULL;
    long value = strtol(text, &end, 10);
    return *text && !*end ? value : SETTING_UNKNOWN;
}

static long kernel_setting(const char *name)
{
    char text[32] = "";
    file_read_text(text, sizeof text, "/proc/sys/kernel/%s", name);
    return parse_setting(text);
}

#if defined(__x86_64__)
static void examine_cpu(void)
{
    unsigned words[5] = {0};
    if (__get_cpuid(1, &words[0], &words[1], &words[2], &words[3]) && words[2] >> 31) {
        /* A hypervisor spells its name in the last three registers of this leaf. */
        __cpuid(0x40000000, words[0], words[1], words[2], words[3]);
        const char *name = (const char *)&words[1];
        text_copy(machine.hypervisor, FACT_SIZE, text_starts_with(name, "KVM") ? "KVM" : *name ? name : "?");
    }
    struct core_pmus cores;
    core_pmus_find(&cores);
    char text[32] = "";
    if (cores.count)
        pmu_read(&cores.pmus[0], ".", "rdpmc", text, sizeof text);
    machine.user_access = parse_setting(text);
}
#else
static void examine_cpu(void)
{
    /* No instruction tells, so only the machines that say so are known. */
    char maker[FACT_SIZE] = "";
    file_read_text(maker, sizeof maker, "/sys/class/dmi/id/sys_vendor");
    if (strcmp(maker, "QEMU") == 0 || access("/sys/firmware/qemu_fw_cfg", F_OK) == 0)
        text_copy(machine.hypervisor, FACT_SIZE, "QEMU");
    else
        file_read_text(machine.hypervisor, FACT_SIZE, "/sys/hypervisor/type");
    machine.user_access = kernel_setting("perf_user_access");
}
#endif

static const char *find_container(void)
{
    if (getenv("KUBERNETES_SERVICE_HOST"))
        return "Kubernetes";
    if (access("/.singularity.d", F_OK) == 0)
        return "Apptainer";
    if (access("/run/.containerenv", F_OK) == 0)
        return "Podman";
    if (access("/.dockerenv", F_OK) == 0)
        return "Docker";
    return access("/run/systemd/container", F_OK) == 0 ? "other" : "";
}

static void examine_process(void)
{
    char text[FACT_SIZE];
    machine.is_root = geteuid() == 0;
    read_status("Seccomp", text);
    machine.under_seccomp = strcmp(text, "2") == 0;
    read_status("CapEff", text);
    uint64_t capabilities = strtoull(text, NULL, 16);
    machine.has_cap_perfmon = capabilities >> CAPABILITY_PERFMON & 1;
    machine.has_cap_sys_admin = capabilities >> CAP_SYS_ADMIN & 1;
    machine.has_cap_ipc_lock = capabilities >> CAP_IPC_LOCK & 1;
    /* The first namespace maps every id. */
    machine.in_user_namespace =
        file_read_text(text, sizeof text, "/proc/self/uid_map") >= 0 && !strstr(text, " 4294967295");
}

static void examine_pci_device(const char *path)
{
    static const uint64_t vendor_ids[VENDOR_COUNT] = {0x10de, 0x1002, 0x8086, 0x19e5};
    uint64_t id = 0;
    uint64_t class = 0;
    if (!sensor_number_in(path, "vendor", &id) || !sensor_number_in(path, "class", &class))
        return;
    /* Huawei also makes the display of a server's management controller, and Intel other accelerators. */
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        machine.has_accelerator[vendor] |=
            id == vendor_ids[vendor] && ((class >> 16 == PCI_CLASS_DISPLAY && vendor != VENDOR_ASCEND) ||
                                         (class >> 16 == PCI_CLASS_ACCELERATOR && vendor != VENDOR_INTEL));
}

void machine_examine(void)
{
    machine = (struct machine){
        .cpus = sysconf(_SC_NPROCESSORS_ONLN),
        .container = find_container(),
        .paranoid = kernel_setting("perf_event_paranoid"),
        .nmi_watchdog = kernel_setting("nmi_watchdog"),
        .perf_mlock_kb = kernel_setting("perf_event_mlock_kb"),
    };
    uname(&machine.system);
    meta_cpu_model(machine.cpu_model, FACT_SIZE);
    examine_cpu();
    examine_process();
    file_read_text(machine.clock_source, FACT_SIZE,
                   "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    for (struct sensor_entry device = sensor_list("%s/bus/pci/devices", sensor_root()); sensor_next(&device);)
        examine_pci_device(device.path);
}
