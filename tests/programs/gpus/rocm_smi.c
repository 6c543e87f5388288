/* A stand-in for ROCm SMI. With -DROCM6 it has that release's layout of clocks, whatever the header's. */
#include <rocm_smi/rocm_smi.h>
#include <stdbool.h>
#include <string.h>

#include "amd_devices.h"

rsmi_status_t rsmi_init(uint64_t init_flags)
{
    return init_flags ? RSMI_STATUS_INVALID_ARGS : fault("rsmi_init");
}

rsmi_status_t rsmi_status_string(rsmi_status_t status, const char **status_string)
{
    *status_string = status == RSMI_STATUS_FILE_ERROR ? "Problem accessing a file" : "Some other error";
    return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_num_monitor_devices(uint32_t *num_devices)
{
    *num_devices = 3;
    return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_dev_unique_id_get(uint32_t dv_ind, uint64_t *id)
{
    *id = 0x0123456789abcdef;
    return dv_ind < 2 ? RSMI_STATUS_SUCCESS : RSMI_STATUS_NOT_SUPPORTED;
}

rsmi_status_t rsmi_dev_name_get(uint32_t dv_ind, char *name, size_t len)
{
    snprintf(name, len, "ROCm SMI stand-in %u", dv_ind);
    return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_dev_pci_id_get(uint32_t dv_ind, uint64_t *bdfid)
{
    *bdfid = addresses[dv_ind];
    return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_dev_energy_count_get(uint32_t dv_ind, uint64_t *power, float *counter_resolution,
                                        uint64_t *timestamp)
{
    return read_energy(dv_ind, power, counter_resolution, timestamp);
}

rsmi_status_t rsmi_dev_gpu_clk_freq_get(uint32_t dv_ind, rsmi_clk_type_t clk_type, rsmi_frequencies_t *f)
{
    uint64_t hz = clk_type == RSMI_CLK_TYPE_SYS ? 1700000000 : clk_type == RSMI_CLK_TYPE_MEM ? 1600000000 : 0;
#ifdef ROCM6
    struct {
        bool has_deep_sleep;
        uint32_t num_supported;
        uint32_t current;
        uint64_t frequency[33];
    } clocks = {true, 3, 1, {500000000, hz, 2100000000}};
#else
    rsmi_frequencies_t clocks = {3, 1, {500000000, hz, 2100000000}};
#endif
    memcpy(f, &clocks, sizeof clocks);
    (void)dv_ind;
    return RSMI_STATUS_SUCCESS;
}

#ifdef ROCM6
rsmi_status_t rsmi_dev_power_get(void)
{
    return RSMI_STATUS_NOT_SUPPORTED;
}
#endif

rsmi_status_t rsmi_dev_busy_percent_get(uint32_t dv_ind, uint32_t *busy_percent)
{
    *busy_percent = 80 + dv_ind;
    return RSMI_STATUS_SUCCESS;
}

rsmi_status_t rsmi_dev_memory_busy_percent_get(uint32_t dv_ind, uint32_t *busy_percent)
{
    *busy_percent = 30;
    return dv_ind < 2 ? RSMI_STATUS_SUCCESS : RSMI_STATUS_NOT_SUPPORTED;
}

rsmi_status_t rsmi_dev_memory_usage_get(uint32_t dv_ind, rsmi_memory_type_t mem_type, uint64_t *used)
{
    *used = mem_type == RSMI_MEM_TYPE_VRAM ? (5ULL + dv_ind) << 30 : 0;
    return RSMI_STATUS_SUCCESS;
}
