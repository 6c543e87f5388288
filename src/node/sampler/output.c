/* All that the sampler writes into the run. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "node/sampler/domains.h"
#include "node/sampler/state.h"

/* Frees `text`. */
static void write_text(struct sampler *sampler, enum block_kind kind, char *text)
{
    if (!sampler->is_closed)
        meta_write(&sampler->meta, &(struct meta_entry){.kind = kind, .text = text});
    free(text);
}

static char *name_trouble(const struct sensor_context *context)
{
    return warning_new(WARN_OF_SENSOR, context->sensor->name, context->trouble);
}

void sampler_warn(struct sensor_context *context, const char *row, ...)
{
    va_list arguments;
    va_start(arguments, row);
    struct sampler *sampler = context->sampler;
    pthread_mutex_lock(&sampler->lock);
    if (!context->trouble) {
        context->trouble = warning_vnew(row, arguments);
        if (!sampler->holds_warnings)
            write_text(sampler, BLOCK_WARNING, name_trouble(context));
    }
    pthread_mutex_unlock(&sampler->lock);
    va_end(arguments);
}

void sampler_write(struct sampler *sampler, uint64_t monotonic_ns, const struct reading *readings,
                   size_t count)
{
    pthread_mutex_lock(&sampler->lock);
    int error = sampler->is_closed
                    ? 0
                    : telemetry_write(&sampler->telemetry, monotonic_ns, readings, (uint32_t)count);
    if (error && !sampler->has_lost_readings) {
        sampler->has_lost_readings = true;
        write_text(sampler, BLOCK_LOSS,
                   warning_new(WARN_READINGS_LOST,
                               (double)excess(monotonic_ns, sampler->meta.start_ns) / NS_PER_S,
                               file_error_text(error)));
    }
    pthread_mutex_unlock(&sampler->lock);
}

/* Sensors that fail for want of energy share the one warning that says so. */
static void release_warnings(struct sampler *sampler, bool has_energy)
{
    char *reasons = NULL;
    VECTOR_EACH(context, &sampler->sensors) {
        char *trouble = context->trouble ? name_trouble(context) : NULL;
        if (trouble && !has_energy && !context->sensor->measures_no_energy) {
            heap_append(&reasons, "; ", trouble);
            free(trouble);
        } else if (trouble) {
            write_text(sampler, BLOCK_WARNING, trouble);
        }
    }
    if (!reasons)
        reasons = warning_new(WARN_NO_ENERGY_SENSOR);
    if (!has_energy)
        write_text(sampler, BLOCK_WARNING, warning_new(WARN_NO_ENERGY, reasons));
    free(reasons);
    sampler->holds_warnings = false;
}

static bool has_namesake(struct sensor_channel *const *channels, size_t index)
{
    const struct meta_channel *about = &channels[index]->about;
    for (size_t i = 0; i < index; i++) {
        const struct meta_channel *other = &channels[i]->about;
        if (other->sensor == about->sensor && !strcmp(other->part, about->part) &&
            !strcmp(other->name, about->name))
            return true;
    }
    return false;
}

/* Readers tell channels apart by sensor, part and name. */
static void write_channel(struct sampler *sampler, struct sensor_channel *const *channels, size_t index)
{
    struct meta_channel *about = &channels[index]->about;
    const char *name = about->name;
    for (unsigned number = 2; has_namesake(channels, index); number++)
        about->name = heap_format("%s %u", name, number);
    about->id = (uint32_t)index;
    meta_write(&sampler->meta, &(struct meta_entry){.kind = BLOCK_CHANNEL, .channel = *about});
}

void sampler_describe(struct sampler *sampler)
{
    AUTO_FREE struct sensor_channel **channels =
        heap_zeroed(TELEMETRY_CHANNELS_MAX, sizeof(struct sensor_channel *));
    size_t count = 0;
    VECTOR_EACH(context, &sampler->sensors) {
        if (atomic_load(&context->done) != STAGE_OPEN)
            continue;
        VECTOR_EACH(channel, &context->channels) {
            if (!channel->is_dropped && count == TELEMETRY_CHANNELS_MAX) {
                sampler_warn(context, WARN_TOO_MANY_CHANNELS, TELEMETRY_CHANNELS_MAX);
                channel->is_dropped = true;
            }
            if (!channel->is_dropped)
                channels[count++] = &channel->described;
        }
    }
    domains_name_devices(channels, count);
    domains_decide(channels, count);
    bool has_energy = false;
    pthread_mutex_lock(&sampler->lock);
    for (size_t i = 0; i < count; i++) {
        write_channel(sampler, channels, i);
        has_energy |= channels[i]->about.quantity == QUANTITY_ENERGY;
    }
    release_warnings(sampler, has_energy);
    pthread_mutex_unlock(&sampler->lock);
}

void sampler_close(struct sampler *sampler)
{
    pthread_mutex_lock(&sampler->lock);
    sampler->is_closed = true;
    telemetry_close(&sampler->telemetry);
    struct meta_entry exit = {
        .kind = BLOCK_EXIT,
        .exit = {ENDING_EXITED, 0, clock_monotonic_ns(), sampler->telemetry.sequence},
    };
    meta_write(&sampler->meta, &exit);
    appender_close(&sampler->meta.file);
    pthread_mutex_unlock(&sampler->lock);
}
