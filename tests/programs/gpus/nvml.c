/* A stand-in for NVML. The first of its two GPUs has NVLink. */
#include <nvml.h>
#include <time.h>

#include "stand_in.h"

static struct nvmlDevice_st {
    unsigned number;
} gpus[] = {{1}, {2}};

nvmlReturn_t nvmlInit_v2(void)
{
    return fault("init");
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Some other error";
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *deviceCount)
{
    *deviceCount = 2;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    *device = &gpus[index];
    return index ? NVML_SUCCESS : fault("first device");
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    snprintf(uuid, length, "GPU-0123abcd-0000-1111-2222-%012u", device->number);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    snprintf(name, length, "Stand-in %u", device->number);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    *pci = (nvmlPciInfo_t){.bus = 0x3a + device->number};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    for (clock_t end = clock() + setting("energy cpu ms") * (CLOCKS_PER_SEC / 1000); clock() < end;)
        continue;
    FILE *log = getenv("ENERGY_READS") ? fopen(getenv("ENERGY_READS"), "a") : NULL;
    if (log) {
        fprintf(log, "%u\n", device->number);
        fclose(log);
    }
    *energy = counter(123456789, device->number * 300000ULL);
    return fault("energy");
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    *clock = (type == NVML_CLOCK_SM ? 1400 : type == NVML_CLOCK_MEM ? 2600 : 0) + device->number;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    *utilization = (nvmlUtilization_t){.gpu = 70 + device->number, .memory = 20};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    (void)device;
    *memory = (nvmlMemory_t){.total = 80ULL << 30, .free = 74ULL << 30, .used = 6ULL << 30};
    return NVML_SUCCESS;
}

#ifndef OLD
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    (void)device;
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    *memory = (nvmlMemory_v2_t){nvmlMemory_v2, 80ULL << 30, 1ULL << 30, 74ULL << 30, 5ULL << 30};
    return NVML_SUCCESS;
}
#endif

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int valuesCount, nvmlFieldValue_t *values)
{
    for (nvmlFieldValue_t *field = values; field < values + valuesCount; field++) {
        if (field->fieldId == NVML_FI_DEV_POWER_INSTANT) {
            field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
            field->value.uiVal = (unsigned)setting("power");
            field->nvmlReturn = field->value.uiVal ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
            continue;
        }
        uint64_t link_kib = field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX ? 1000 : 3000;
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        field->value.ullVal = counter(77, link_kib * (field->scopeId == UINT_MAX ? 4 : 1));
        field->nvmlReturn = device->number == 1 ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    }
    return NVML_SUCCESS;
}
