/* Which of a sensor's channels are read when, and the time that each reading is given. */

#include "base/clock.h"
#include "node/sampler/state.h"

/* A read that takes longer gets a timestamp of its own. */
#define QUICK_READ_MAX_NS (250 * NS_PER_US)
/* Reads were held up if they took this much more than twice their usual time. */
#define HOLD_UP_NS (100 * NS_PER_US)
#define QUICK_SENSOR_MAX_NS (2 * NS_PER_MS)
#define TRIES_MAX 3
#define RETRY_PAUSE_NS (5 * NS_PER_MS)

/* The calling thread's CPU time, as far as batches have been charged for it. */
static _Thread_local uint64_t charged_cpu_ns;

static bool is_slow(enum batch_kind kind)
{
    return kind == BATCH_SLOW_ENERGY || kind == BATCH_SLOW;
}

/* A mirror needs few readings, unless it could wrap between them. */
static enum batch_kind find_batch(const struct channel *channel)
{
    const struct sensor_channel *described = &channel->described;
    bool is_energy = described->about.quantity == QUANTITY_ENERGY &&
                     (described->about.consumers != CONSUMERS_NONE || described->wrap);
    if (described->is_costly || channel->usual_ns > QUICK_READ_MAX_NS)
        return is_energy ? BATCH_SLOW_ENERGY : BATCH_SLOW;
    return is_energy ? BATCH_QUICK_ENERGY : BATCH_QUICK;
}

static bool is_in(const struct channel *channel, enum batch_kind kind)
{
    return !channel->is_dropped && channel->batch == kind;
}

bool sensor_is_quick(const struct sensor_context *context)
{
    uint64_t round_ns = 0;
    VECTOR_EACH(channel, &context->channels) {
        if (!channel->is_dropped)
            round_ns += channel->described.is_costly ? QUICK_SENSOR_MAX_NS : channel->usual_ns;
    }
    return context->next_tick != UINT64_MAX && round_ns < QUICK_SENSOR_MAX_NS;
}

/* For a reading that no later one can make up for. */
static void read_insistently(struct sensor_context *context, struct channel *channel)
{
    for (int try = 1; sensor_read(context, channel, try == TRIES_MAX) == SENSOR_FAILED; try++) {
        if (channel->is_dropped)
            return;
        clock_sleep(RETRY_PAUSE_NS);
        sensor_refresh(context);
    }
}

void sensor_try_channels(struct sensor_context *context)
{
    if (context->channels.count)
        sensor_refresh(context);
    VECTOR_EACH(channel, &context->channels)
        if (!channel->is_dropped && !channel->has_value)
            read_insistently(context, channel);
}

struct round {
    struct sensor_context *context;
    enum batch_kind kind;
    bool is_last;
};

/* Returns whether the time, which is the middle of the reads, can be trusted. */
static bool read_together(const struct round *round, struct channel *first, const struct channel *end,
                          uint64_t *time_ns)
{
    uint64_t usual_ns = 0;
    uint64_t start_ns = clock_monotonic_ns();
    for (struct channel *channel = first; channel != end; channel++) {
        if (!is_in(channel, round->kind))
            continue;
        usual_ns += channel->usual_ns;
        if (round->is_last)
            read_insistently(round->context, channel);
        else
            sensor_read(round->context, channel, false);
    }
    uint64_t took_ns = clock_monotonic_ns() - start_ns;
    *time_ns = start_ns + took_ns / 2;
    return took_ns <= 2 * usual_ns + HOLD_UP_NS;
}

static struct reading make_reading(struct channel *channel, uint64_t time_ns)
{
    const struct sensor_channel *described = &channel->described;
    if (!quantity_is_counter(described->about.quantity))
        return (struct reading){described->about.id, sensor_scaled(described, channel->raw), false};
    bool is_known = sensor_counter_advance(&channel->counter, described, channel->raw, time_ns);
    return (struct reading){described->about.id, sensor_scaled(described, channel->counter.gained),
                            !is_known};
}

static void record_together(const struct round *round, struct channel *first, const struct channel *end)
{
    struct sensor_context *context = round->context;
    /* Only energy is fitted to spans, and a second slow read costs more than its better time is worth. */
    int tries = round->kind == BATCH_QUICK_ENERGY ? TRIES_MAX : 1;
    uint64_t time_ns = 0;
    for (struct channel *channel = first; channel != end; channel++)
        channel->has_value = false;
    while (!read_together(round, first, end, &time_ns) && --tries)
        sensor_refresh(context);
    context->readings.count = 0;
    for (struct channel *channel = first; channel != end; channel++)
        if (channel->has_value)
            *VECTOR_PUSH(&context->readings) = make_reading(channel, time_ns);
    if (context->readings.count)
        sampler_write(context->sampler, time_ns, context->readings.items, context->readings.count);
}

static void record_batch(const struct round *round)
{
    struct channel *first = round->context->channels.items;
    const struct channel *end = first + round->context->channels.count;
    if (!is_slow(round->kind)) {
        record_together(round, first, end);
        return;
    }
    for (struct channel *channel = first; channel != end; channel++)
        if (is_in(channel, round->kind))
            record_together(round, channel, channel + 1);
}

/* Returns a bit for each batch that has channels. */
static unsigned sort_into_batches(struct sensor_context *context)
{
    unsigned used = 0;
    VECTOR_EACH(channel, &context->channels) {
        channel->batch = find_batch(channel);
        used |= channel->is_dropped ? 0 : 1U << channel->batch;
    }
    return used;
}

/* The first batch after a wake-up also pays for that, and for the refresh. */
static void charge(struct sensor_context *context, enum batch_kind kind, uint64_t tick)
{
    uint64_t round_ns = atomic_load(&context->costs->round_ns[kind]);
    uint64_t cpu_ns = clock_thread_cpu_ns();
    uint64_t spent_ns = excess(cpu_ns, charged_cpu_ns);
    charged_cpu_ns = cpu_ns;
    /* One round that creates a segment, is interrupted or reads NVML's counter must not cost energy its rate.
     */
    if (kind == BATCH_QUICK_ENERGY || (kind == BATCH_SLOW_ENERGY && round_ns))
        spent_ns = min_u64(spent_ns, 2 * round_ns + QUICK_READ_MAX_NS);
    round_ns = round_ns ? (3 * round_ns + spent_ns) / 4 : spent_ns;
    atomic_store(&context->costs->round_ns[kind], round_ns);
    context->due_ticks[kind] = tick + budget_stride(&context->sampler->budget, kind, round_ns);
}

void sensor_read_due(struct sensor_context *context, uint64_t tick)
{
    if (!charged_cpu_ns)
        charged_cpu_ns = clock_thread_cpu_ns();
    unsigned used = sort_into_batches(context);
    if (used)
        sensor_refresh(context);
    for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++) {
        if (!(used >> kind & 1) || context->due_ticks[kind] > tick)
            continue;
        record_batch(&(struct round){context, kind, false});
        charge(context, kind, tick);
    }
    used = sort_into_batches(context);
    uint64_t next_tick = UINT64_MAX;
    for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++) {
        if (used >> kind & 1)
            next_tick = min_u64(next_tick, max_u64(context->due_ticks[kind], tick + 1));
        else
            atomic_store(&context->costs->round_ns[kind], 0);
    }
    context->next_tick = next_tick;
}

void sensor_read_last(struct sensor_context *context)
{
    unsigned used = sort_into_batches(context);
    if (used)
        sensor_refresh(context);
    for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++)
        if (used >> kind & 1)
            record_batch(&(struct round){context, kind, true});
}
