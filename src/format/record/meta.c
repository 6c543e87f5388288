/* Encodes and decodes the entries, with one list of fields for both. It allocates nothing, unlike codec.h. */
#include "format/record/meta.h"

#include "base/text.h"

/* For what comes from a driver or from sysfs. */
#define SHORT_TEXT_MAX 255

struct coder {
    bool is_writing;
    uint8_t *out;
    struct wire_reader in;
};

static uint64_t number(struct coder *coder, uint64_t value)
{
    if (!coder->is_writing)
        return wire_get(&coder->in);
    coder->out = wire_put(coder->out, value);
    return value;
}

static uint64_t below(struct coder *coder, uint64_t value, uint32_t bound)
{
    return coder->is_writing ? number(coder, value) : wire_get_below(&coder->in, bound);
}

/* A field that earlier releases did not write. */
static uint64_t trailing(struct coder *coder, uint64_t value)
{
    return coder->is_writing || coder->in.next < coder->in.end ? number(coder, value) : 0;
}

#define NUMBER(coder, field) ((field) = (__typeof__(field))number(coder, field))
#define BELOW(coder, field, bound) ((field) = (__typeof__(field))below(coder, field, bound))
#define U32(coder, field) BELOW(coder, field, UINT32_MAX)
#define TRAILING(coder, field) ((field) = (__typeof__(field))trailing(coder, field))

/* It writes at most `most` bytes of it, and NULL as empty. */
static void text(struct coder *coder, const char **field, size_t most)
{
    if (!coder->is_writing) {
        *field = wire_get_string(&coder->in);
        return;
    }
    text_copy((char *)coder->out, most + 1, *field ? *field : "");
    coder->out += strlen((char *)coder->out) + 1;
}

static void rest(struct coder *coder, struct wire_reader *field)
{
    if (coder->is_writing)
        coder->out = mempcpy(coder->out, field->next, (size_t)(field->end - field->next));
    else
        *field = coder->in;
}

static void code_process(struct coder *coder, struct meta_process *process)
{
    U32(coder, process->pid);
    U32(coder, process->parent_pid);
    U32(coder, process->job.rank_plus_one);
    NUMBER(coder, process->start_monotonic_ns);
    NUMBER(coder, process->start_wall_ns);
    NUMBER(coder, process->ticks_from_counter);
    text(coder, &process->host, SHORT_TEXT_MAX);
    text(coder, &process->machine, SHORT_TEXT_MAX);
    text(coder, &process->program, META_TEXT_MAX);
    text(coder, &process->version, SHORT_TEXT_MAX);
    U32(coder, process->job.size);
    process->job.role = (enum process_role)min_u64(number(coder, process->job.role), ROLE_OTHER);
    TRAILING(coder, process->pid_namespace);
    TRAILING(coder, process->import_number);
}

static void code_event(struct coder *coder, struct meta_event *event)
{
    U32(coder, event->index);
    NUMBER(coder, event->available);
    NUMBER(coder, event->on_core_pmu);
    text(coder, &event->name, META_TEXT_MAX);
    text(coder, &event->generic, META_TEXT_MAX);
    text(coder, &event->note, META_TEXT_MAX);
    NUMBER(coder, event->groups);
    NUMBER(coder, event->devices);
    NUMBER(coder, event->phases_only);
    text(coder, &event->unit, META_TEXT_MAX);
    BELOW(coder, event->decimals, META_DECIMALS_MAX + 1);
}

static void code_machine(struct coder *coder, struct meta_machine *machine)
{
    text(coder, &machine->architecture, SHORT_TEXT_MAX);
    text(coder, &machine->cpu_model, SHORT_TEXT_MAX);
    U32(coder, machine->cpus);
    text(coder, &machine->kernel, SHORT_TEXT_MAX);
}

static void code_channel(struct coder *coder, struct meta_channel *channel)
{
    U32(coder, channel->id);
    BELOW(coder, channel->quantity, QUANTITY_COUNT);
    BELOW(coder, channel->consumers, CONSUMERS_COUNT);
    NUMBER(coder, channel->in_total);
    NUMBER(coder, channel->refresh_ns);
    text(coder, &channel->sensor, SHORT_TEXT_MAX);
    text(coder, &channel->part, SHORT_TEXT_MAX);
    text(coder, &channel->name, SHORT_TEXT_MAX);
    text(coder, &channel->uuid, SHORT_TEXT_MAX);
    text(coder, &channel->model, SHORT_TEXT_MAX);
}

static void code_device(struct coder *coder, struct meta_device *device)
{
    U32(coder, device->id);
    U32(coder, device->index);
    NUMBER(coder, device->is_cpu);
    U32(coder, device->compute_units);
    U32(coder, device->lanes_per_unit);
    U32(coder, device->wave_size);
    U32(coder, device->max_clock_mhz);
    text(coder, &device->backend, SHORT_TEXT_MAX);
    text(coder, &device->name, SHORT_TEXT_MAX);
    text(coder, &device->vendor, SHORT_TEXT_MAX);
    text(coder, &device->uuid, SHORT_TEXT_MAX);
}

static void code_schedule(struct coder *coder, struct meta_schedule *schedule)
{
    BELOW(coder, schedule->pass, META_PASSES_MAX);
    U32(coder, schedule->group_count);
    NUMBER(coder, schedule->in_sequence);
    NUMBER(coder, schedule->interval);
    NUMBER(coder, schedule->has_seed);
    NUMBER(coder, schedule->seed);
    NUMBER(coder, schedule->picks_iterations);
    NUMBER(coder, schedule->process_scope);
    TRAILING(coder, schedule->from_ns);
    TRAILING(coder, schedule->until_ns);
    TRAILING(coder, schedule->is_attached);
}

/* Without its last field, which a phase stores apart. */
static struct meta_total code_total(struct coder *coder, struct meta_total total)
{
    U32(coder, total.event);
    NUMBER(coder, total.count);
    NUMBER(coder, total.enabled_ns);
    NUMBER(coder, total.missed_ns);
    return total;
}

struct meta_total meta_next_total(struct meta_phase *phase)
{
    struct coder totals = {.in = phase->stored_totals};
    struct coder usage = {.in = phase->stored_usage};
    struct meta_total total = code_total(&totals, (struct meta_total){0});
    TRAILING(&usage, total.usage_plus_one);
    phase->stored_totals = totals.in;
    phase->stored_usage = usage.in;
    return total;
}

static void code_phase(struct coder *coder, struct meta_phase *phase)
{
    U32(coder, phase->phase);
    U32(coder, phase->entered);
    NUMBER(coder, phase->end_ns);
    NUMBER(coder, phase->duration_ns);
    U32(coder, phase->total_count);
    phase->stored_totals = coder->in;
    for (uint32_t i = 0; i < phase->total_count && !coder->in.failed; i++)
        code_total(coder, phase->totals ? phase->totals[i] : (struct meta_total){0});
    NUMBER(coder, phase->more_times);
    uint64_t next_plus_one = trailing(coder, phase->has_next ? (uint64_t)phase->next + 1 : 0);
    phase->has_next = next_plus_one != 0;
    phase->next = (uint32_t)excess(next_plus_one, 1);
    TRAILING(coder, phase->entries);
    phase->stored_usage = coder->in;
    for (uint32_t i = 0; phase->totals && i < phase->total_count; i++)
        number(coder, phase->totals[i].usage_plus_one);
}

static void code_entry(struct coder *coder, struct meta_entry *entry)
{
    switch (entry->kind) {
    case BLOCK_PROCESS:
        code_process(coder, &entry->process);
        break;
    case BLOCK_MACHINE:
        code_machine(coder, &entry->machine);
        break;
    case BLOCK_EVENT:
        code_event(coder, &entry->event);
        break;
    case BLOCK_SCHEDULE:
        code_schedule(coder, &entry->schedule);
        break;
    case BLOCK_CHANNEL:
        code_channel(coder, &entry->channel);
        break;
    case BLOCK_DEVICE:
        code_device(coder, &entry->device);
        break;
    case BLOCK_NAME:
        U32(coder, entry->name.id);
        text(coder, &entry->name.text, META_TEXT_MAX);
        break;
    case BLOCK_PATH:
        U32(coder, entry->path.id);
        BELOW(coder, entry->path.parent, entry->path.id);
        U32(coder, entry->path.unit);
        break;
    case BLOCK_WARNING:
    case BLOCK_LOSS:
    case BLOCK_COMMAND:
        text(coder, &entry->text, META_TEXT_MAX);
        break;
    case BLOCK_PAUSE:
        NUMBER(coder, entry->pause.paused);
        NUMBER(coder, entry->pause.monotonic_ns);
        TRAILING(coder, entry->pause.merged_ns);
        TRAILING(coder, entry->pause.is_time_limit);
        break;
    case BLOCK_STACK_TABLE:
        rest(coder, &entry->items);
        break;
    case BLOCK_STOPPED:
        NUMBER(coder, entry->stopped.events);
        TRAILING(coder, entry->stopped.first);
        break;
    case BLOCK_START_UP:
        NUMBER(coder, entry->start_up_cpu_ns);
        break;
    case BLOCK_UNCLEAN_EXIT:
        NUMBER(coder, entry->leaving);
        break;
    case BLOCK_TOTAL:
        entry->total = code_total(coder, entry->total);
        TRAILING(coder, entry->total.usage_plus_one);
        TRAILING(coder, entry->total.is_partial);
        break;
    case BLOCK_PHASE:
        code_phase(coder, &entry->phase);
        break;
    case BLOCK_EXIT:
        BELOW(coder, entry->exit.ending, ENDING_COUNT);
        U32(coder, entry->exit.status);
        NUMBER(coder, entry->exit.monotonic_ns);
        NUMBER(coder, entry->exit.block_count);
        break;
    default:
        break;
    }
}

uint8_t *meta_encode(uint8_t *out, struct meta_entry entry)
{
    struct coder coder = {.is_writing = true, .out = out};
    code_entry(&coder, &entry);
    return coder.out;
}

bool meta_decode(enum block_kind kind, const struct wire_reader *payload, struct meta_entry *entry)
{
    struct coder coder = {.in = *payload};
    memset(entry, 0, sizeof *entry);
    entry->kind = kind;
    code_entry(&coder, entry);
    return !coder.in.failed;
}
