/* Compiles only if ergon's declarations agree with the vendor's. */
#include <nvml.h>

#include "../../../src/node/sensors/nvml_abi.h"
#include "stand_in.h"

SAME_VALUE(NVIDIA_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME_VALUE(NVIDIA_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
SAME_VALUE(NVIDIA_NO_DRIVER, NVML_ERROR_DRIVER_NOT_LOADED);
SAME_VALUE(NVIDIA_SM_CLOCK, NVML_CLOCK_SM);
SAME_VALUE(NVIDIA_MEMORY_CLOCK, NVML_CLOCK_MEM);
SAME_VALUE(NVIDIA_LINK_SENT_KIB, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
SAME_VALUE(NVIDIA_LINK_RECEIVED_KIB, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
SAME_VALUE(NVIDIA_POWER_NOW_MW, NVML_FI_DEV_POWER_INSTANT);
SAME_VALUE(NVIDIA_VALUE_IS_UINT, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME_VALUE(NVIDIA_VALUE_IS_ULONG, NVML_VALUE_TYPE_UNSIGNED_LONG);
SAME_VALUE(NVIDIA_VALUE_IS_ULONGLONG, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
SAME_VALUE(NVIDIA_TEXT_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME_VALUE(NVIDIA_TEXT_SIZE, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME_VALUE(NVIDIA_MEMORY_V2, nvmlMemory_v2);

SAME_SIZE(nvidia_pci, nvmlPciInfo_t);
SAME_FIELD(nvidia_pci, domain, nvmlPciInfo_t, domain);
SAME_FIELD(nvidia_pci, bus, nvmlPciInfo_t, bus);
SAME_FIELD(nvidia_pci, device, nvmlPciInfo_t, device);

SAME_SIZE(nvidia_utilisation, nvmlUtilization_t);
SAME_FIELD(nvidia_utilisation, gpu, nvmlUtilization_t, gpu);
SAME_FIELD(nvidia_utilisation, memory, nvmlUtilization_t, memory);

SAME_SIZE(nvidia_memory, nvmlMemory_t);
SAME_FIELD(nvidia_memory, used, nvmlMemory_t, used);

SAME_SIZE(nvidia_memory_v2, nvmlMemory_v2_t);
SAME_FIELD(nvidia_memory_v2, version, nvmlMemory_v2_t, version);
SAME_FIELD(nvidia_memory_v2, used, nvmlMemory_v2_t, used);

SAME_SIZE(nvidia_field, nvmlFieldValue_t);
SAME_FIELD(nvidia_field, id, nvmlFieldValue_t, fieldId);
SAME_FIELD(nvidia_field, scope, nvmlFieldValue_t, scopeId);
SAME_FIELD(nvidia_field, type, nvmlFieldValue_t, valueType);
SAME_FIELD(nvidia_field, status, nvmlFieldValue_t, nvmlReturn);
SAME_FIELD(nvidia_field, value, nvmlFieldValue_t, value.ullVal);
