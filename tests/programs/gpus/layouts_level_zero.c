/* Compiles only if ergon's declarations agree with the vendor's. */
#include <level_zero/zes_api.h>

#include "../../../src/node/sensors/level_zero_abi.h"
#include "stand_in.h"

SAME_VALUE(SYSMAN_DEVICE_LOST, ZE_RESULT_ERROR_DEVICE_LOST);
SAME_VALUE(SYSMAN_NO_PERMISSION, ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS);
SAME_VALUE(SYSMAN_NOT_AVAILABLE, ZE_RESULT_ERROR_NOT_AVAILABLE);
SAME_VALUE(SYSMAN_UNINITIALISED, ZE_RESULT_ERROR_UNINITIALIZED);
SAME_VALUE(SYSMAN_UNSUPPORTED, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
SAME_VALUE(SYSMAN_GPUS_ONLY, ZE_INIT_FLAG_GPU_ONLY);
SAME_VALUE(SYSMAN_IS_GPU, ZE_DEVICE_TYPE_GPU);
SAME_VALUE(SYSMAN_IS_INTEGRATED, ZE_DEVICE_PROPERTY_FLAG_INTEGRATED);
SAME_VALUE(SYSMAN_MEMORY_ON_DEVICE, ZES_MEM_LOC_DEVICE);
SAME_VALUE(SYSMAN_TAG_CORE, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
SAME_VALUE(SYSMAN_TAG_DEVICE, ZES_STRUCTURE_TYPE_DEVICE_PROPERTIES);
SAME_VALUE(SYSMAN_TAG_PCI, ZES_STRUCTURE_TYPE_PCI_PROPERTIES);
SAME_VALUE(SYSMAN_TAG_ENGINE, ZES_STRUCTURE_TYPE_ENGINE_PROPERTIES);
SAME_VALUE(SYSMAN_TAG_PORT, ZES_STRUCTURE_TYPE_FABRIC_PORT_PROPERTIES);
SAME_VALUE(SYSMAN_TAG_CLOCK, ZES_STRUCTURE_TYPE_FREQ_PROPERTIES);
SAME_VALUE(SYSMAN_TAG_MEMORY, ZES_STRUCTURE_TYPE_MEM_PROPERTIES);
SAME_VALUE(SYSMAN_TAG_POWER, ZES_STRUCTURE_TYPE_POWER_PROPERTIES);
SAME_VALUE(SYSMAN_TAG_CLOCK_STATE, ZES_STRUCTURE_TYPE_FREQ_STATE);
SAME_VALUE(SYSMAN_TAG_MEMORY_STATE, ZES_STRUCTURE_TYPE_MEM_STATE);
SAME_VALUE(SYSMAN_TAG_POWER_EXTENSION, ZES_STRUCTURE_TYPE_POWER_EXT_PROPERTIES);
SAME_VALUE(SYSMAN_POWER_UNKNOWN, ZES_POWER_DOMAIN_UNKNOWN);
SAME_VALUE(SYSMAN_POWER_CARD, ZES_POWER_DOMAIN_CARD);
SAME_VALUE(SYSMAN_POWER_PACKAGE, ZES_POWER_DOMAIN_PACKAGE);
SAME_VALUE(SYSMAN_POWER_STACK, ZES_POWER_DOMAIN_STACK);
SAME_VALUE(SYSMAN_CLOCK_GPU, ZES_FREQ_DOMAIN_GPU);
SAME_VALUE(SYSMAN_CLOCK_MEMORY, ZES_FREQ_DOMAIN_MEMORY);
SAME_VALUE(SYSMAN_ENGINES_ALL, ZES_ENGINE_GROUP_ALL);
SAME_VALUE(SYSMAN_ENGINES_COMPUTE, ZES_ENGINE_GROUP_COMPUTE_ALL);
SAME_VALUE(SYSMAN_ENGINES_MEDIA, ZES_ENGINE_GROUP_MEDIA_ALL);
SAME_VALUE(SYSMAN_ENGINES_COPY, ZES_ENGINE_GROUP_COPY_ALL);
SAME_VALUE(SYSMAN_ENGINES_RENDER, ZES_ENGINE_GROUP_RENDER_ALL);

SAME_SIZE(sysman_header, zes_base_properties_t);
SAME_FIELD(sysman_header, tag, zes_base_properties_t, stype);
SAME_FIELD(sysman_header, next, zes_base_properties_t, pNext);

SAME_SIZE(sysman_core, ze_device_properties_t);
SAME_FIELD(sysman_core, kind, ze_device_properties_t, type);
SAME_FIELD(sysman_core, flags, ze_device_properties_t, flags);
SAME_FIELD(sysman_core, uuid, ze_device_properties_t, uuid);
SAME_FIELD(sysman_core, name, ze_device_properties_t, name);

SAME_SIZE(sysman_device, zes_device_properties_t);
SAME_FIELD(sysman_device, core, zes_device_properties_t, core);
SAME_FIELD(sysman_device, model, zes_device_properties_t, modelName);

SAME_SIZE(sysman_pci, zes_pci_properties_t);
SAME_FIELD(sysman_pci, domain, zes_pci_properties_t, address.domain);
SAME_FIELD(sysman_pci, bus, zes_pci_properties_t, address.bus);
SAME_FIELD(sysman_pci, device, zes_pci_properties_t, address.device);
SAME_FIELD(sysman_pci, function, zes_pci_properties_t, address.function);

SAME_SIZE(sysman_power, zes_power_properties_t);
SAME_FIELD(sysman_power, place.on_tile, zes_power_properties_t, onSubdevice);
SAME_FIELD(sysman_power, place.tile, zes_power_properties_t, subdeviceId);

SAME_SIZE(sysman_power_extension, zes_power_ext_properties_t);
SAME_FIELD(sysman_power_extension, kind, zes_power_ext_properties_t, domain);

SAME_SIZE(sysman_counter, zes_power_energy_counter_t);
SAME_FIELD(sysman_counter, value, zes_power_energy_counter_t, energy);

SAME_SIZE(sysman_clock, zes_freq_properties_t);
SAME_FIELD(sysman_clock, kind, zes_freq_properties_t, type);
SAME_FIELD(sysman_clock, place.on_tile, zes_freq_properties_t, onSubdevice);
SAME_FIELD(sysman_clock, place.tile, zes_freq_properties_t, subdeviceId);

SAME_SIZE(sysman_clock_state, zes_freq_state_t);
SAME_FIELD(sysman_clock_state, actual_mhz, zes_freq_state_t, actual);

SAME_SIZE(sysman_engine, zes_engine_properties_t);
SAME_FIELD(sysman_engine, kind, zes_engine_properties_t, type);
SAME_FIELD(sysman_engine, place.on_tile, zes_engine_properties_t, onSubdevice);
SAME_FIELD(sysman_engine, place.tile, zes_engine_properties_t, subdeviceId);

SAME_SIZE(sysman_counter, zes_engine_stats_t);
SAME_FIELD(sysman_counter, value, zes_engine_stats_t, activeTime);
SAME_FIELD(sysman_counter, timestamp, zes_engine_stats_t, timestamp);

SAME_SIZE(sysman_memory, zes_mem_properties_t);
SAME_FIELD(sysman_memory, place.on_tile, zes_mem_properties_t, onSubdevice);
SAME_FIELD(sysman_memory, place.tile, zes_mem_properties_t, subdeviceId);
SAME_FIELD(sysman_memory, location, zes_mem_properties_t, location);
SAME_FIELD(sysman_memory, physical_size, zes_mem_properties_t, physicalSize);

SAME_SIZE(sysman_memory_state, zes_mem_state_t);
SAME_FIELD(sysman_memory_state, free, zes_mem_state_t, free);
SAME_FIELD(sysman_memory_state, size, zes_mem_state_t, size);

SAME_SIZE(sysman_bandwidth, zes_mem_bandwidth_t);
SAME_FIELD(sysman_bandwidth, read, zes_mem_bandwidth_t, readCounter);
SAME_FIELD(sysman_bandwidth, written, zes_mem_bandwidth_t, writeCounter);

SAME_SIZE(sysman_port, zes_fabric_port_properties_t);
SAME_FIELD(sysman_port, place.on_tile, zes_fabric_port_properties_t, onSubdevice);
SAME_FIELD(sysman_port, place.tile, zes_fabric_port_properties_t, subdeviceId);
SAME_FIELD(sysman_port, number, zes_fabric_port_properties_t, portId.portNumber);

SAME_SIZE(sysman_throughput, zes_fabric_port_throughput_t);
SAME_FIELD(sysman_throughput, received, zes_fabric_port_throughput_t, rxCounter);
SAME_FIELD(sysman_throughput, sent, zes_fabric_port_throughput_t, txCounter);

/* Newer than Debian's headers. */
#ifdef ZE_API_VERSION_CURRENT_M
SAME_VALUE(SYSMAN_POWER_MEMORY, ZES_POWER_DOMAIN_MEMORY);
SAME_VALUE(SYSMAN_POWER_GPU, ZES_POWER_DOMAIN_GPU);
SAME_VALUE(SYSMAN_CLOCK_MEDIA, ZES_FREQ_DOMAIN_MEDIA);
SAME_VALUE(SYSMAN_TAG_DEVICE_EXTENSION, ZES_STRUCTURE_TYPE_DEVICE_EXT_PROPERTIES);
SAME_VALUE(SYSMAN_IS_GPU, ZES_DEVICE_TYPE_GPU);
SAME_VALUE(SYSMAN_IS_INTEGRATED, ZES_DEVICE_PROPERTY_FLAG_INTEGRATED);

SAME_SIZE(sysman_device_extension, zes_device_ext_properties_t);
SAME_FIELD(sysman_device_extension, uuid, zes_device_ext_properties_t, uuid);
SAME_FIELD(sysman_device_extension, kind, zes_device_ext_properties_t, type);
SAME_FIELD(sysman_device_extension, flags, zes_device_ext_properties_t, flags);
#endif
