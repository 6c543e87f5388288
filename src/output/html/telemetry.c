/* Each channel over time: of all nodes together, and in a small job of each node too. */
#include <math.h>
#include <stdlib.h>

#include "analysis/energy/channel_intervals.h"
#include "analysis/host/replay.h"
#include "output/html/parts.h"
#include "output/html/plot.h"

#define CURVES_MAX 1024
#define NODES_APART_MAX 16

struct curve {
    struct telemetry whole; /* with no node if it is of all */
    uint32_t nodes;
    struct plot plot;
};

/* One channel of one sampler. */
struct source {
    struct channel_intervals meter;
    uint32_t curves[2]; /* of all nodes and of its own: the index plus 1 */
};

struct curves {
    struct machines *machines;
    uint64_t origin_wall_ns;
    struct string_set keys; /* of the curves, and then of those there was no room for */
    VECTOR(struct curve) curves;
    struct map source_index; /* of this host, by process and channel: the index plus 1 */
    VECTOR(struct source) sources;
    struct replay_losses losses;
};

static uint32_t find_curve(struct curves *curves, const struct telemetry *like, bool adds)
{
    char *key =
        heap_format("%s\n%s\n%s\n%s", like->node ? like->node : "", like->sensor, like->part, like->name);
    uint32_t number = adds ? string_set_add(&curves->keys, key) + 1 : string_set_find(&curves->keys, key);
    free(key);
    return number <= CURVES_MAX ? number : 0;
}

static void add_curve(struct curves *curves, const struct telemetry *channel, bool of_all)
{
    struct telemetry whole = *channel;
    whole.node = of_all ? NULL : whole.node;
    uint32_t number = find_curve(curves, &whole, true);
    if (!number)
        return;
    if (number > curves->curves.count)
        VECTOR_PUSH(&curves->curves)->whole = whole;
    else
        telemetry_merge(&curves->curves.items[number - 1].whole, &whole);
    curves->curves.items[number - 1].nodes++;
}

/* Power comes first, as the last curves are the ones to be left out. */
static void add_curves(struct curves *curves, const struct profile *profile, bool of_all)
{
    for (enum quantity quantity = QUANTITY_ENERGY; quantity < QUANTITY_COUNT; quantity++)
        VECTOR_EACH(channel, &profile->telemetry)
            if (channel->quantity == quantity)
                add_curve(curves, channel, of_all);
}

static uint64_t source_key(const struct replay_place *place, const struct process *sampler, uint32_t channel)
{
    return (uint64_t)(sampler - place->host->processes.items) << 32 | channel;
}

static void add_source(struct curves *curves, uint64_t key, const char *node,
                       const struct meta_channel *channel)
{
    if (map_get(&curves->source_index, key))
        return;
    struct telemetry like = {.sensor = channel->sensor, .part = channel->part, .name = channel->name};
    uint32_t of_all = find_curve(curves, &like, false);
    like.node = node;
    uint32_t own = find_curve(curves, &like, false);
    *VECTOR_PUSH(&curves->sources) =
        (struct source){.meter.channel = channel, .curves = {of_all, own == of_all ? 0 : own}};
    map_put(&curves->source_index, key, (uint32_t)curves->sources.count);
}

static void add_known(struct string_set *set, const char *text)
{
    if (text && text[0])
        string_set_add(set, text);
}

static void begin_host(void *context, const struct replay_place *place)
{
    struct curves *curves = context;
    VECTOR_EACH(process, &place->host->processes) {
        add_known(&curves->machines->architectures, process->identity.machine);
        VECTOR_EACH(device, &process->devices)
            add_known(&curves->machines->devices, device->name);
        VECTOR_EACH(channel, &process->channels) {
            add_known(&curves->machines->devices, channel->model);
            add_source(curves, source_key(place, process, channel->id), process->identity.host, channel);
        }
    }
}

static void close_interval(struct curves *curves, struct source *source)
{
    uint64_t from_ns = excess(source->meter.start_ns, curves->origin_wall_ns);
    uint64_t to_ns = excess(source->meter.last_ns, curves->origin_wall_ns);
    double value = channel_intervals_close(&source->meter);
    for (size_t i = 0; i < ARRAY_SIZE(source->curves); i++)
        if (source->curves[i])
            plot_add(&curves->curves.items[source->curves[i] - 1].plot, from_ns, to_ns, value);
}

static void add_reading(struct curves *curves, struct source *source, struct reading reading,
                        uint64_t wall_ns)
{
    if (channel_intervals_breaks(&source->meter, &reading))
        close_interval(curves, source);
    if (channel_intervals_add(&source->meter, &reading, wall_ns))
        close_interval(curves, source);
}

static enum verdict add_samples(void *context, const struct replay_place *place, struct readings_block *block)
{
    struct curves *curves = context;
    const struct meta_process *sampler = &place->process->identity;
    uint64_t wall_ns = sampler->start_wall_ns + excess(block->monotonic_ns, sampler->start_monotonic_ns);
    curves->origin_wall_ns = curves->origin_wall_ns ? curves->origin_wall_ns : wall_ns;
    for (struct reading reading; telemetry_next(block, &reading);) {
        uint32_t number = map_get(&curves->source_index, source_key(place, place->process, reading.channel));
        reading.follows_gap |= place->follows_gap;
        if (number)
            add_reading(curves, &curves->sources.items[number - 1], reading, wall_ns);
    }
    return block->readings.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

static void end_host(void *context, const struct replay_place *place)
{
    (void)place;
    struct curves *curves = context;
    VECTOR_EACH(source, &curves->sources)
        close_interval(curves, source);
    curves->sources.count = 0;
    map_free(&curves->source_index);
}

static json_t *describe_points(const struct plot *plot)
{
    size_t count = PLOT_POINTS;
    while (count && plot->points[count - 1].weight_ns <= 0)
        count--;
    json_t *points = json_array();
    for (const struct point *point = plot->points; point < plot->points + count; point++)
        json_array_append_new(points, point->weight_ns <= 0 ? json_null()
                                      : point->min == point->max
                                          ? json_pack("[o]", real_value(point->min))
                                          : json_pack("[o o o]", real_value(point->sum / point->weight_ns),
                                                      real_value(point->min), real_value(point->max)));
    return points;
}

static json_t *describe_curve(const struct curve *curve)
{
    const struct telemetry *whole = &curve->whole;
    const struct quantity_unit *unit = &quantity_units[whole->quantity];
    return json_pack("{s:o, s:i, s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:o, s:o}", "node",
                     whole->node ? html_text(whole->node) : json_null(), "nodes", (int)curve->nodes, "sensor",
                     html_text(whole->sensor), "part", html_text(whole->part), "name", html_text(whole->name),
                     "unit", unit->of_mean, "totalUnit", unit->of_total, "total",
                     real_value(quantity_is_counter(whole->quantity) ? whole->total : NAN), "mean",
                     real_value(whole->mean), "max", real_value(whole->max), "points",
                     describe_points(&curve->plot));
}

static json_t *build_curves(const void *context, size_t count)
{
    const struct curves *curves = context;
    json_t *described = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(described, describe_curve(&curves->curves.items[i]));
    uint32_t step_bits = count ? curves->curves.items[0].plot.step_bits : 0;
    return json_pack("{s:o, s:o, s:o, s:b, s:b}", "curves", described, "stepNs",
                     number_value(true, (uint64_t)1 << step_bits), "folded",
                     number_value(true, curves->keys.strings.count - count), "dropped",
                     curves->losses.dropped_segments != 0, "damaged",
                     curves->losses.damage.strings.count != 0);
}

static void give_one_step(struct curves *curves)
{
    uint64_t step_bits = 0;
    VECTOR_EACH(curve, &curves->curves)
        step_bits = max_u64(step_bits, curve->plot.step_bits);
    VECTOR_EACH(curve, &curves->curves)
        plot_widen(&curve->plot, (uint32_t)step_bits);
}

json_t *html_telemetry(const struct profile *profile, struct machines *machines)
{
    struct curves curves = {.machines = machines, .origin_wall_ns = profile->facts.start_wall_ns};
    size_t nodes = profile->facts.hosts.strings.count;
    add_curves(&curves, profile, true);
    if (nodes > 1 && nodes <= NODES_APART_MAX)
        add_curves(&curves, profile, false);
    struct replay_visitor visitor = {&curves, begin_host, NULL, add_samples, end_host};
    string_set_take(&curves.losses.damage, replay_run(profile->facts.directory, &visitor, &curves.losses));
    give_one_step(&curves);
    json_t *described = html_fit(build_curves, &curves, curves.curves.count, SERIES_BYTES);
    string_set_free(&curves.losses.damage);
    string_set_free(&curves.keys);
    free(curves.sources.items);
    free(curves.curves.items);
    return described;
}
