#include "node/sensors/gpu.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/warnings/codes.h"

bool gpu_load(struct gpu_library *library, const char *const *files, const struct library_function *functions)
{
    void *handle = NULL;
    for (const char *error; *files && !(handle = library_open(*files, RTLD_LAZY, &error)); files++)
        if (error)
            sensor_explain(WARN_LIBRARY_BROKEN, *files, error, library->title);
    const char *missing = handle ? library_bind(handle, functions) : NULL;
    if (missing)
        sensor_explain(WARN_LIBRARY_TOO_OLD, *files, missing, library->title);
    return handle && !missing;
}

static void explain(const struct gpu_library *library, int status, const char *attempt)
{
    if (status == GPU_OTHER_LAYOUT) {
        sensor_explain(WARN_GPU_LIBRARY_CHANGED, attempt, library->title);
        return;
    }
    char number[32];
    snprintf(number, sizeof number, "error %#x", (unsigned)status);
    const char *cause = status == GPU_NO_VALUE ? "the device gave no value" : library->describe(status);
    const char *remedy = status == library->forbidden
                             ? "ask for access to the GPU's device files and counters, or run as root"
                             : library->remedy;
    sensor_explain(WARN_GPU_CALL_FAILED, library->title, attempt, cause ? cause : number, remedy);
}

bool gpu_check(struct gpu_library *library, int status, const char *attempt)
{
    if (status == 0 || status == GPU_NOTHING_NEW)
        return true;
    if (status != library->unsupported && status != GPU_NO_VALUE && !library->explained) {
        library->explained = true;
        explain(library, status, attempt);
    }
    return false;
}

bool gpu_add(struct gpu_library *library, const struct gpu_device *device, struct sensor_channel channel,
             struct gpu_gauge gauge)
{
    char attempt[128];
    snprintf(attempt, sizeof attempt, "read the %s of GPU %s", channel.about.name, device->uuid);
    uint64_t raw;
    if (!gpu_check(library, gauge.read(&gauge, &raw), attempt))
        return false;

    struct gpu_gauge *kept = heap_zeroed(1, sizeof *kept);
    *kept = gauge;
    kept->library = library;
    library->has_channels = true;
    channel.about.uuid = device->uuid;
    channel.about.model = device->model;
    channel.pci_address = device->pci_address;
    sensor_add_channel(&channel, kept);
    return true;
}

void gpu_add_offers(struct gpu_library *library, const struct gpu_device *device, void *source,
                    const struct gpu_offer *offers, size_t count)
{
    for (const struct gpu_offer *offer = offers; offer < offers + count; offer++) {
        bool is_energy = offer->quantity == QUANTITY_ENERGY;
        struct sensor_channel channel = {
            .about = {.quantity = offer->quantity,
                      .part = is_energy || !device->die ? "" : device->die,
                      .name = offer->name,
                      .refresh_ns = offer->refresh_ms * NS_PER_MS},
            .domain = is_energy ? DOMAIN_CARD : DOMAIN_NONE,
            .scale = offer->scale,
        };
        gpu_add(library, device, channel,
                (struct gpu_gauge){.read = offer->read, .source = source, .which = offer->which});
    }
}

void gpu_copy_uuid(struct gpu_device *device, const char *text)
{
    text_copy(device->uuid, sizeof device->uuid, text + excess(strlen(text), sizeof device->uuid - 1));
    for (char *c = device->uuid; *c; c++)
        *c = (char)tolower((unsigned char)*c);
}

void gpu_set_pci_address(struct gpu_device *device, unsigned domain, unsigned bus, unsigned slot,
                         unsigned function)
{
    snprintf(device->pci_address, sizeof device->pci_address, "%04x:%02x:%02x.%x", domain, bus, slot,
             function);
}

enum sensor_result gpu_read(void *handle, uint64_t *raw)
{
    struct gpu_gauge *gauge = handle;
    int status = gauge->read(gauge, raw);
    if (status == 0 || status == GPU_NOTHING_NEW)
        return status == 0 ? SENSOR_READ : SENSOR_NOTHING_NEW;
    explain(gauge->library, status, "read a GPU");
    return SENSOR_FAILED;
}
