#include "analysis/query/curves.h"

#include <stdlib.h>

#include "analysis/energy/channel_intervals.h"
#include "analysis/host/replay.h"

#define CURVES_MAX 1024
#define NODES_APART_MAX 16

/* One channel of one sampler. */
struct source {
    struct channel_intervals intervals;
    uint32_t curves[2]; /* of all nodes and of its own: the index plus 1 */
};

struct loading {
    struct curves *into;
    uint64_t origin_wall_ns;
    struct string_set keys;  /* of the curves, and then of those there was no room for */
    struct map source_index; /* of this host, by process and channel: the index plus 1 */
    VECTOR(struct source) sources;
    struct replay_losses losses;
};

static uint32_t find_curve(struct loading *loading, const struct telemetry *like, bool adds)
{
    AUTO_FREE char *key =
        heap_format("%s\n%s\n%s\n%s", like->node ? like->node : "", like->sensor, like->part, like->name);
    uint32_t number = adds ? string_set_add(&loading->keys, key) + 1 : string_set_find(&loading->keys, key);
    return number <= CURVES_MAX ? number : 0;
}

static void add_curve(struct loading *loading, const struct telemetry *channel, bool of_all)
{
    struct telemetry whole = *channel;
    whole.node = of_all ? NULL : whole.node;
    uint32_t number = find_curve(loading, &whole, true);
    if (!number)
        return;
    if (number > loading->into->curves.count)
        VECTOR_PUSH(&loading->into->curves)->whole = whole;
    else
        telemetry_merge(&loading->into->curves.items[number - 1].whole, &whole);
    loading->into->curves.items[number - 1].nodes++;
}

/* Power comes first, as the last curves are the ones to be left out. */
static void add_curves(struct loading *loading, const struct run_facts *facts, bool of_all)
{
    for (enum quantity quantity = QUANTITY_ENERGY; quantity < QUANTITY_COUNT; quantity++)
        VECTOR_EACH(channel, &facts->telemetry)
            if (channel->quantity == quantity)
                add_curve(loading, channel, of_all);
}

static uint64_t source_key(const struct replay_place *place, const struct process *sampler, uint32_t channel)
{
    return (uint64_t)(sampler - place->host->processes.items) << 32 | channel;
}

static void add_source(struct loading *loading, uint64_t key, const char *node,
                       const struct meta_channel *channel)
{
    if (map_get(&loading->source_index, key))
        return;
    struct telemetry like = {.sensor = channel->sensor, .part = channel->part, .name = channel->name};
    uint32_t of_all = find_curve(loading, &like, false);
    like.node = node;
    uint32_t own = find_curve(loading, &like, false);
    *VECTOR_PUSH(&loading->sources) =
        (struct source){.intervals.channel = channel, .curves = {of_all, own == of_all ? 0 : own}};
    map_put(&loading->source_index, key, (uint32_t)loading->sources.count);
}

static void begin_host(void *context, const struct replay_place *place)
{
    struct loading *loading = context;
    VECTOR_EACH(process, &place->host->processes)
        VECTOR_EACH(channel, &process->channels)
            add_source(loading, source_key(place, process, channel->id), process->identity.host, channel);
}

static void close_interval(struct loading *loading, struct source *source)
{
    uint64_t from_ns = excess(source->intervals.start_ns, loading->origin_wall_ns);
    uint64_t to_ns = excess(source->intervals.last_ns, loading->origin_wall_ns);
    double value = channel_intervals_close(&source->intervals);
    for (size_t i = 0; i < ARRAY_SIZE(source->curves); i++)
        if (source->curves[i])
            plot_add(&loading->into->curves.items[source->curves[i] - 1].plot, from_ns, to_ns, value);
}

static void add_reading(struct loading *loading, struct source *source, struct reading reading,
                        uint64_t wall_ns)
{
    if (channel_intervals_breaks(&source->intervals, &reading))
        close_interval(loading, source);
    if (channel_intervals_add(&source->intervals, &reading, wall_ns))
        close_interval(loading, source);
}

static enum verdict add_readings(void *context, const struct replay_place *place, struct sampler_block *block)
{
    struct loading *loading = context;
    const struct meta_process *sampler = &place->process->identity;
    uint64_t wall_ns = sampler->start_wall_ns + excess(block->monotonic_ns, sampler->start_monotonic_ns);
    loading->origin_wall_ns = loading->origin_wall_ns ? loading->origin_wall_ns : wall_ns;
    for (struct reading reading; telemetry_next(block, &reading);) {
        uint32_t number = map_get(&loading->source_index, source_key(place, place->process, reading.channel));
        reading.follows_gap |= place->follows_gap;
        if (number)
            add_reading(loading, &loading->sources.items[number - 1], reading, wall_ns);
    }
    return block->contents.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

static void end_host(void *context, const struct replay_place *place)
{
    (void)place;
    struct loading *loading = context;
    VECTOR_EACH(source, &loading->sources)
        close_interval(loading, source);
    loading->sources.count = 0;
    map_free(&loading->source_index);
}

static void give_one_step(struct loading *loading)
{
    uint64_t step_bits = 0;
    VECTOR_EACH(curve, &loading->into->curves)
        step_bits = max_u64(step_bits, curve->plot.step_bits);
    VECTOR_EACH(curve, &loading->into->curves)
        plot_widen(&curve->plot, (uint32_t)step_bits);
}

void curves_load(struct curves *curves, const struct run_facts *facts)
{
    *curves = (struct curves){0};
    if (!facts->telemetry.count)
        return;
    struct loading loading = {.into = curves, .origin_wall_ns = facts->start_wall_ns};
    size_t nodes = facts->hosts.strings.count;
    add_curves(&loading, facts, true);
    if (nodes > 1 && nodes <= NODES_APART_MAX)
        add_curves(&loading, facts, false);
    struct replay_visitor visitor = {&loading, begin_host, .readings = add_readings, .end_host = end_host};
    string_set_take(&loading.losses.damage, replay_run(facts->directory, &visitor, &loading.losses));
    give_one_step(&loading);
    curves->channels = loading.keys.strings.count;
    curves->has_dropped = loading.losses.dropped_segments != 0;
    curves->has_damage = loading.losses.damage.strings.count != 0;
    string_set_free(&loading.losses.damage);
    string_set_free(&loading.keys);
    free(loading.sources.items);
}
