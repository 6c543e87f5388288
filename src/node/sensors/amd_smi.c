/* AMD SMI, from ROCm 6.0 on. A release that is newer than ergon must first get through a trial in a child,
 * and any must keep within the structures that ergon knows. */
#include <stdio.h>
#include <string.h>

#include "base/warnings/codes.h"
#include "base/wheels.h"
#include "node/sampler/sensor_trial.h"
#include "node/sensors/amd.h"
#include "node/sensors/amd_smi_abi.h"

#define HANDLES_MAX 256

/* Numbers in the library's file name. The headers up to the second have been compared with ergon's. */
#define OLDEST_RELEASE 23
#define NEWEST_READ_RELEASE 27
#define LAST_SOUGHT_RELEASE 99

#define UNWRITTEN 0xa5

/* What a call fills, with room in case it has grown. */
union answer {
    uint32_t release; /* the first member of every release's version */
    struct amd_clock clock;
    struct amd_activity percent;
    uint8_t bytes[4096];
};

#define FUNCTIONS(NEEDED, OPTIONAL)                                                                          \
    OPTIONAL(int, amdsmi_get_lib_version, union answer *version)                                             \
    NEEDED(int, amdsmi_init, uint64_t flags)                                                                 \
    OPTIONAL(int, amdsmi_status_code_to_string, int status, const char **text)                               \
    NEEDED(int, amdsmi_get_socket_handles, uint32_t *count, void **sockets)                                  \
    NEEDED(int, amdsmi_get_processor_handles, void *socket, uint32_t *count, void **devices)                 \
    NEEDED(int, amdsmi_get_gpu_device_uuid, void *device, unsigned *size, char *text)                        \
    NEEDED(int, amdsmi_get_gpu_asic_info, void *device, struct amd_chip *chip)                               \
    NEEDED(int, amdsmi_get_gpu_bdf_id, void *device, uint64_t *number)                                       \
    NEEDED(int, amdsmi_get_energy_count, void *device, uint64_t *steps, float *step_uj, uint64_t *timestamp) \
    NEEDED(int, amdsmi_get_clock_info, void *device, unsigned which, struct amd_clock *clock)                \
    NEEDED(int, amdsmi_get_gpu_activity, void *device, struct amd_activity *percent)                         \
    NEEDED(int, amdsmi_get_gpu_memory_usage, void *device, unsigned which, uint64_t *bytes)
LIBRARY_FUNCTIONS(functions, FUNCTIONS);

static int read_energy(struct gpu_gauge *gauge, uint64_t *raw)
{
    uint64_t steps = 0;
    float step_uj = 0;
    int status = amdsmi_get_energy_count(gauge->source, &steps, &step_uj, &(uint64_t){0});
    return amd_energy_uj(status, steps, step_uj, raw);
}

static void clear(union answer *answer, size_t known_size)
{
    memset(answer, UNWRITTEN, sizeof *answer);
    memset(answer, 0, known_size);
}

/* A structure that has grown may have its members anywhere. */
static int check_layout(int status, const union answer *answer, size_t known_size)
{
    for (size_t i = known_size; i < sizeof *answer; i++)
        if (answer->bytes[i] != UNWRITTEN)
            return GPU_OTHER_LAYOUT;
    return status;
}

/* The firmware's 16-bit fields are all ones where it has no value. */
static int read_clock(struct gpu_gauge *gauge, uint64_t *raw)
{
    union answer answer;
    clear(&answer, sizeof answer.clock);
    int status = check_layout(amdsmi_get_clock_info(gauge->source, gauge->which, &answer.clock), &answer,
                              sizeof answer.clock);
    *raw = answer.clock.mhz;
    return status || *raw < UINT16_MAX ? status : GPU_NO_VALUE;
}

static int read_activity(struct gpu_gauge *gauge, uint64_t *raw)
{
    union answer answer;
    clear(&answer, sizeof answer.percent);
    int status =
        check_layout(amdsmi_get_gpu_activity(gauge->source, &answer.percent), &answer, sizeof answer.percent);
    *raw = gauge->which ? answer.percent.memory : answer.percent.gpu;
    return status || *raw <= 100 ? status : GPU_NO_VALUE;
}

static int read_memory(struct gpu_gauge *gauge, uint64_t *raw)
{
    return amdsmi_get_gpu_memory_usage(gauge->source, AMD_VIDEO_MEMORY, raw);
}

static const struct gpu_offer offers[] = {
    {"energy", QUANTITY_ENERGY, 1, read_energy, 0, 0},
    {"clock", QUANTITY_FREQUENCY, GPU_KHZ_PER_MHZ, read_clock, AMD_GPU_CLOCK, 0},
    {"memory clock", QUANTITY_FREQUENCY, GPU_KHZ_PER_MHZ, read_clock, AMD_MEMORY_CLOCK, 0},
    {"busy", QUANTITY_UTILISATION, GPU_MILLIONTHS_PER_PERCENT, read_activity, 0, 0},
    {"memory busy", QUANTITY_UTILISATION, GPU_MILLIONTHS_PER_PERCENT, read_activity, 1, 0},
    {"memory used", QUANTITY_MEMORY, 1, read_memory, 0, 0},
};

static const char *describe(int status)
{
    const char *text = NULL;
    return amdsmi_status_code_to_string && amdsmi_status_code_to_string(status, &text) == 0 ? text : NULL;
}

static struct gpu_library library = {
    .title = "AMD SMI",
    .unsupported = AMD_NOT_SUPPORTED,
    .forbidden = AMD_NO_PERMISSION,
    .describe = describe,
    .remedy = "check that amd-smi works",
};

static void add_device(void *handle)
{
    static struct map seen;
    struct gpu_device device = {0};
    uint64_t address;
    if (amdsmi_get_gpu_bdf_id(handle, &address) == 0 && !amd_claim_address(&seen, address, &device))
        return;
    char uuid[AMD_UUID_SIZE] = "";
    if (!gpu_check(&library, amdsmi_get_gpu_device_uuid(handle, &(unsigned){sizeof uuid}, uuid),
                   "read a GPU's UUID"))
        return;
    gpu_copy_uuid(&device, uuid);
    struct amd_chip chip = {0};
    if (amdsmi_get_gpu_asic_info(handle, &chip) == 0)
        memcpy(device.model, chip.name, sizeof chip.name);
    gpu_add_offers(&library, &device, handle, offers, ARRAY_SIZE(offers));
}

static char *file_in_wheel;
static pid_t trial;

/* A package for running programs has only the name with the release's number. */
static bool load(void)
{
    char numbered[LAST_SOUGHT_RELEASE + 1][sizeof "libamd_smi.so.99"];
    const char *files[LAST_SOUGHT_RELEASE + 1] = {"libamd_smi.so"};
    size_t count = 1;
    if (file_in_wheel)
        files[count++] = file_in_wheel;
    for (int release = LAST_SOUGHT_RELEASE; release >= OLDEST_RELEASE; release--) {
        snprintf(numbered[release], sizeof *numbered, "libamd_smi.so.%d", release);
        files[count++] = numbered[release];
    }
    files[count] = "/opt/rocm/lib/libamd_smi.so";
    return gpu_load(&library, files, functions);
}

static void add_devices(void)
{
    void *sockets[HANDLES_MAX];
    uint32_t socket_count = HANDLES_MAX;
    if (!gpu_check(&library, amdsmi_init(AMD_GPUS_ONLY), "start") ||
        !gpu_check(&library, amdsmi_get_socket_handles(&socket_count, sockets), "list the GPUs"))
        return;
    for (uint32_t i = 0; i < socket_count; i++) {
        void *devices[HANDLES_MAX];
        uint32_t count = HANDLES_MAX;
        if (!gpu_check(&library, amdsmi_get_processor_handles(sockets[i], &count, devices), "list the GPUs"))
            continue;
        for (uint32_t j = 0; j < count; j++)
            add_device(devices[j]);
    }
}

/* Starting the library takes long on a large node, so a release that is known is not started twice. */
static void open_if_new(void)
{
    union answer version = {0};
    if (!load() || (amdsmi_get_lib_version && amdsmi_get_lib_version(&version) == 0 &&
                    version.release >= OLDEST_RELEASE && version.release <= NEWEST_READ_RELEASE))
        return;
    add_devices();
}

void amd_smi_prepare(const char *command)
{
    static const struct sensor if_new = {.name = "amd-smi", .open = open_if_new, .read = gpu_read};
    file_in_wheel = wheel_library(command, "_rocm_sdk_core/lib/libamd_smi.so*");
    if (!file_in_wheel)
        file_in_wheel = wheel_library(command, "amdsmi/libamd_smi.so*");
    trial = sensor_trial_start(&if_new);
}

bool amd_smi_open(void)
{
    const char *failure = sensor_trial_await(trial);
    if (failure)
        sensor_explain(WARN_AMD_SMI_FAILED_TRIAL, failure, library.remedy);
    else if (load())
        add_devices();
    return library.has_channels;
}
