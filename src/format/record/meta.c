/* Encodes and decodes the entries. */
#include "format/record/meta.h"

#include "base/text.h"

static uint8_t *put_long_text(uint8_t *out, const char *text)
{
    text_copy((char *)out, META_TEXT_MAX + 1, text);
    return out + strlen((char *)out) + 1;
}

/* A field that earlier releases did not write. */
static uint64_t get_trailing(struct wire_reader *in)
{
    return in->next < in->end ? wire_get(in) : 0;
}

static uint8_t *put_process(uint8_t *out, const struct meta_process *process)
{
    out = wire_put(out, process->pid);
    out = wire_put(out, process->parent_pid);
    out = wire_put(out, process->job.rank_plus_one);
    out = wire_put(out, process->start_monotonic_ns);
    out = wire_put(out, process->start_wall_ns);
    out = wire_put(out, process->ticks_from_counter);
    out = wire_put_string(out, process->host);
    out = wire_put_string(out, process->machine);
    out = put_long_text(out, process->program);
    out = wire_put_string(out, process->version);
    out = wire_put(wire_put(out, process->job.size), process->job.role);
    return wire_put(wire_put(out, process->pid_namespace), process->import_number);
}

static void get_process(struct wire_reader *in, struct meta_process *process)
{
    process->pid = wire_get_u32(in);
    process->parent_pid = wire_get_u32(in);
    process->job.rank_plus_one = wire_get_u32(in);
    process->start_monotonic_ns = wire_get(in);
    process->start_wall_ns = wire_get(in);
    process->ticks_from_counter = wire_get(in);
    process->host = wire_get_string(in);
    process->machine = wire_get_string(in);
    process->program = wire_get_string(in);
    process->version = wire_get_string(in);
    process->job.size = wire_get_u32(in);
    process->job.role = (enum process_role)min_u64(wire_get(in), ROLE_OTHER);
    process->pid_namespace = get_trailing(in);
    process->import_number = get_trailing(in);
}

static uint8_t *put_event(uint8_t *out, const struct meta_event *event)
{
    out = wire_put(out, event->index);
    out = wire_put(out, event->available);
    out = wire_put(out, event->on_core_pmu);
    out = wire_put_string(out, event->name);
    out = wire_put_string(out, event->generic);
    out = wire_put_string(out, event->note);
    out = wire_put(wire_put(wire_put(out, event->groups), event->devices), event->phases_only);
    return wire_put(wire_put_string(out, event->unit), event->decimals);
}

static void get_event(struct wire_reader *in, struct meta_event *event)
{
    event->index = wire_get_u32(in);
    event->available = wire_get(in);
    event->on_core_pmu = wire_get(in);
    event->name = wire_get_string(in);
    event->generic = wire_get_string(in);
    event->note = wire_get_string(in);
    event->groups = (uint32_t)wire_get(in);
    event->devices = wire_get(in);
    event->phases_only = wire_get(in);
    event->unit = wire_get_string(in);
    event->decimals = wire_get_below(in, META_DECIMALS_MAX + 1);
}

/* For what comes from a driver or from sysfs. */
static uint8_t *put_short_text(uint8_t *out, const char *text)
{
    text_copy((char *)out, 256, text ? text : "");
    return out + strlen((char *)out) + 1;
}

static uint8_t *put_machine(uint8_t *out, const struct meta_machine *machine)
{
    out = put_short_text(put_short_text(out, machine->architecture), machine->cpu_model);
    return put_short_text(wire_put(out, machine->cpus), machine->kernel);
}

static void get_machine(struct wire_reader *in, struct meta_machine *machine)
{
    machine->architecture = wire_get_string(in);
    machine->cpu_model = wire_get_string(in);
    machine->cpus = wire_get_u32(in);
    machine->kernel = wire_get_string(in);
}

static uint8_t *put_channel(uint8_t *out, const struct meta_channel *channel)
{
    out = wire_put(wire_put(wire_put(out, channel->id), channel->quantity), channel->consumers);
    out = wire_put(wire_put(out, channel->in_total), channel->refresh_ns);
    out = put_short_text(put_short_text(put_short_text(out, channel->sensor), channel->part), channel->name);
    return put_short_text(put_short_text(out, channel->uuid), channel->model);
}

static void get_channel(struct wire_reader *in, struct meta_channel *channel)
{
    channel->id = wire_get_u32(in);
    channel->quantity = wire_get_below(in, QUANTITY_COUNT);
    channel->consumers = wire_get_below(in, CONSUMERS_COUNT);
    channel->in_total = wire_get(in);
    channel->refresh_ns = wire_get(in);
    channel->sensor = wire_get_string(in);
    channel->part = wire_get_string(in);
    channel->name = wire_get_string(in);
    channel->uuid = wire_get_string(in);
    channel->model = wire_get_string(in);
}

static uint8_t *put_device(uint8_t *out, const struct meta_device *device)
{
    out = wire_put(wire_put(wire_put(out, device->id), device->index), device->is_cpu);
    out = wire_put(wire_put(out, device->compute_units), device->lanes_per_unit);
    out = wire_put(wire_put(out, device->wave_size), device->max_clock_mhz);
    out = put_short_text(put_short_text(out, device->backend), device->name);
    return put_short_text(put_short_text(out, device->vendor), device->uuid);
}

static void get_device(struct wire_reader *in, struct meta_device *device)
{
    device->id = wire_get_u32(in);
    device->index = wire_get_u32(in);
    device->is_cpu = wire_get(in);
    device->compute_units = wire_get_u32(in);
    device->lanes_per_unit = wire_get_u32(in);
    device->wave_size = wire_get_u32(in);
    device->max_clock_mhz = wire_get_u32(in);
    device->backend = wire_get_string(in);
    device->name = wire_get_string(in);
    device->vendor = wire_get_string(in);
    device->uuid = wire_get_string(in);
}

static uint8_t *put_schedule(uint8_t *out, const struct meta_schedule *schedule)
{
    out = wire_put(out, schedule->pass);
    out = wire_put(out, schedule->group_count);
    out = wire_put(out, schedule->in_sequence);
    out = wire_put(out, schedule->interval);
    out = wire_put(out, schedule->has_seed);
    out = wire_put(out, schedule->seed);
    return wire_put(wire_put(out, schedule->picks_iterations), schedule->process_scope);
}

static void get_schedule(struct wire_reader *in, struct meta_schedule *schedule)
{
    schedule->pass = wire_get_below(in, META_PASSES_MAX);
    schedule->group_count = wire_get_u32(in);
    schedule->in_sequence = wire_get(in);
    schedule->interval = (uint32_t)wire_get(in);
    schedule->has_seed = wire_get(in);
    schedule->seed = wire_get(in);
    schedule->picks_iterations = wire_get(in);
    schedule->process_scope = wire_get(in);
}

static uint8_t *put_total(uint8_t *out, const struct meta_total *total)
{
    return wire_put(wire_put(wire_put(wire_put(out, total->event), total->count), total->enabled_ns),
                    total->missed_ns);
}

static struct meta_total get_total(struct wire_reader *in)
{
    struct meta_total total = {.event = wire_get_u32(in)};
    total.count = wire_get(in);
    total.enabled_ns = wire_get(in);
    total.missed_ns = wire_get(in);
    return total;
}

struct meta_total meta_next_total(struct meta_phase *phase)
{
    struct meta_total total = get_total(&phase->stored_totals);
    total.usage_plus_one = get_trailing(&phase->stored_usage);
    return total;
}

static uint8_t *put_phase(uint8_t *out, const struct meta_phase *phase)
{
    out = wire_put(wire_put(out, phase->phase), phase->entered);
    out = wire_put(wire_put(wire_put(out, phase->end_ns), phase->duration_ns), phase->total_count);
    for (uint32_t i = 0; i < phase->total_count; i++)
        out = put_total(out, &phase->totals[i]);
    out = wire_put(wire_put(out, phase->more_times), phase->has_next ? (uint64_t)phase->next + 1 : 0);
    out = wire_put(out, phase->entries);
    for (uint32_t i = 0; i < phase->total_count; i++)
        out = wire_put(out, phase->totals[i].usage_plus_one);
    return out;
}

static void get_phase(struct wire_reader *in, struct meta_phase *phase)
{
    phase->phase = wire_get_u32(in);
    phase->entered = wire_get_u32(in);
    phase->end_ns = wire_get(in);
    phase->duration_ns = wire_get(in);
    phase->total_count = wire_get_u32(in);
    phase->stored_totals = *in;
    for (uint32_t i = 0; i < phase->total_count && !in->failed; i++)
        get_total(in);
    phase->more_times = wire_get(in);
    uint64_t next_plus_one = get_trailing(in);
    phase->has_next = next_plus_one != 0;
    phase->next = (uint32_t)excess(next_plus_one, 1);
    phase->entries = get_trailing(in);
    phase->stored_usage = *in;
}

uint8_t *meta_encode(uint8_t *out, const struct meta_entry *entry)
{
    switch (entry->kind) {
    case BLOCK_PROCESS:
        return put_process(out, &entry->process);
    case BLOCK_MACHINE:
        return put_machine(out, &entry->machine);
    case BLOCK_EVENT:
        return put_event(out, &entry->event);
    case BLOCK_SCHEDULE:
        return put_schedule(out, &entry->schedule);
    case BLOCK_CHANNEL:
        return put_channel(out, &entry->channel);
    case BLOCK_DEVICE:
        return put_device(out, &entry->device);
    case BLOCK_NAME:
        return put_long_text(wire_put(out, entry->name.id), entry->name.text);
    case BLOCK_PATH:
        return wire_put(wire_put(wire_put(out, entry->path.id), entry->path.parent), entry->path.unit);
    case BLOCK_WARNING:
    case BLOCK_LOSS:
    case BLOCK_COMMAND:
        return put_long_text(out, entry->text);
    case BLOCK_PAUSE:
        out = wire_put(wire_put(out, entry->pause.paused), entry->pause.monotonic_ns);
        return wire_put(out, entry->pause.merged_ns);
    case BLOCK_STOPPED:
        return wire_put(wire_put(out, entry->stopped.events), entry->stopped.first);
    case BLOCK_START_UP:
        return wire_put(out, entry->start_up_cpu_ns);
    case BLOCK_UNCLEAN_EXIT:
        return wire_put(out, entry->leaving);
    case BLOCK_TOTAL:
        return wire_put(put_total(out, &entry->total), entry->total.usage_plus_one);
    case BLOCK_PHASE:
        return put_phase(out, &entry->phase);
    case BLOCK_EXIT:
        out = wire_put(wire_put(out, entry->exit.ending), entry->exit.status);
        return wire_put(wire_put(out, entry->exit.monotonic_ns), entry->exit.block_count);
    default:
        return out;
    }
}

bool meta_decode(enum block_kind kind, struct wire_reader *payload, struct meta_entry *entry)
{
    *entry = (struct meta_entry){.kind = kind};
    switch (kind) {
    case BLOCK_PROCESS:
        get_process(payload, &entry->process);
        break;
    case BLOCK_MACHINE:
        get_machine(payload, &entry->machine);
        break;
    case BLOCK_EVENT:
        get_event(payload, &entry->event);
        break;
    case BLOCK_SCHEDULE:
        get_schedule(payload, &entry->schedule);
        break;
    case BLOCK_CHANNEL:
        get_channel(payload, &entry->channel);
        break;
    case BLOCK_DEVICE:
        get_device(payload, &entry->device);
        break;
    case BLOCK_NAME:
        entry->name.id = wire_get_u32(payload);
        entry->name.text = wire_get_string(payload);
        break;
    case BLOCK_PATH:
        entry->path.id = wire_get_u32(payload);
        entry->path.parent = wire_get_below(payload, entry->path.id);
        entry->path.unit = wire_get_u32(payload);
        break;
    case BLOCK_WARNING:
    case BLOCK_LOSS:
    case BLOCK_COMMAND:
        entry->text = wire_get_string(payload);
        break;
    case BLOCK_PAUSE:
        entry->pause.paused = wire_get(payload);
        entry->pause.monotonic_ns = wire_get(payload);
        entry->pause.merged_ns = get_trailing(payload);
        break;
    case BLOCK_STOPPED:
        entry->stopped.events = wire_get(payload);
        entry->stopped.first = (uint32_t)get_trailing(payload);
        break;
    case BLOCK_START_UP:
        entry->start_up_cpu_ns = wire_get(payload);
        break;
    case BLOCK_UNCLEAN_EXIT:
        entry->leaving = wire_get(payload) != 0;
        break;
    case BLOCK_TOTAL:
        entry->total = get_total(payload);
        entry->total.usage_plus_one = get_trailing(payload);
        break;
    case BLOCK_PHASE:
        get_phase(payload, &entry->phase);
        break;
    case BLOCK_EXIT:
        entry->exit.ending = wire_get_below(payload, ENDING_COUNT);
        entry->exit.status = wire_get_u32(payload);
        entry->exit.monotonic_ns = wire_get(payload);
        entry->exit.block_count = wire_get(payload);
        break;
    default:
        break;
    }
    return !payload->failed;
}
