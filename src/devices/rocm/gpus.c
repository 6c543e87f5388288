/* The SDK's agents, as devices. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "devices/rocm/rocm.h"

#define DRIVER_FILE "/dev/kfd"

struct rocm_gpu *rocm_gpus;

/* As AMD SMI makes it, which is how a card's energy finds its kernels. Without a serial number, cards of one
 * model would share it. */
static void make_uuid(const struct rocp_agent *agent, char uuid[TEXT_UUID_SIZE])
{
    uint64_t serial = agent->serial;
    uuid[0] = '\0';
    if (serial && serial != UINT64_MAX)
        snprintf(uuid, TEXT_UUID_SIZE, "%02xff%04x-0000-1000-80%02x-%012" PRIx64, (uint8_t)(serial >> 56),
                 agent->pci_device, (uint8_t)(serial >> 48), serial << 16 >> 16);
}

static void add_gpu(const struct rocp_agent *agent)
{
    struct rocm_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return;
    const char *name = agent->product && agent->product[0] ? agent->product : agent->architecture;
    text_copy(gpu->name, sizeof gpu->name, name ? name : "");
    char uuid[TEXT_UUID_SIZE];
    make_uuid(agent, uuid);
    gpu->agent = agent->id;
    gpu->index = (uint32_t)agent->index;
    gpu->device = device_add(&(struct meta_device){
        .index = gpu->index,
        .compute_units = agent->compute_units,
        .lanes_per_unit = agent->simds_per_unit,
        .wave_size = agent->wave_size,
        .max_clock_mhz = agent->max_clock_mhz,
        .backend = "rocm",
        .name = gpu->name,
        .vendor = agent->vendor,
        .uuid = uuid,
    });
    gpu->next = rocm_gpus;
    rocm_gpus = gpu;
}

static int on_agents(uint32_t version, const void **agents, size_t count, void *unused)
{
    (void)version;
    (void)unused;
    for (size_t i = 0; i < count; i++)
        if (((const struct rocp_agent *)agents[i])->type == ROCP_AGENT_GPU)
            add_gpu(agents[i]);
    return ROCP_SUCCESS;
}

bool rocm_find_gpus(char cause[ROCM_CAUSE_SIZE])
{
    if (!ROCM_CALL(cause, query_available_agents, ROCP_AGENT_VERSION, on_agents, sizeof(struct rocp_agent),
                   NULL))
        return false;
    if (!rocm_gpus) {
        warning_format(cause, ROCM_CAUSE_SIZE, WARN_ROCM_NO_GPU);
        return false;
    }
    /* Agents come from sysfs, which anyone may read. */
    if (eaccess(DRIVER_FILE, R_OK | W_OK) != 0 && errno == EACCES)
        hook_warn(WARN_ROCM_DRIVER_DENIED);
    return true;
}

struct rocm_gpu *rocm_gpu_of(uint64_t agent)
{
    struct rocm_gpu *gpu = rocm_gpus;
    while (gpu && gpu->agent != agent)
        gpu = gpu->next;
    return gpu;
}
