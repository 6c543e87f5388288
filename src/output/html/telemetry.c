/* Each channel over time: of all nodes together, and in a small job of each node too. */
#include <math.h>
#include <stdlib.h>

#include "analysis/replay.h"
#include "output/html/parts.h"
#include "output/html/series.h"

#define CURVES_MAX 1024
#define NODES_APART_MAX 16

/* Over less time, a counter that steps only now and then would give a saw. */
#define REFRESHES_PER_RATE 5

struct curve {
    struct telemetry whole; /* with no node if it is of all */
    uint32_t nodes;
    struct series series;
};

/* One channel of one sampler. */
struct source {
    const struct meta_channel *channel;
    uint32_t curves[2]; /* of all nodes and of its own: the index plus 1 */
    bool has_reading;
    struct steady_rate steady;
    uint64_t start_ns;
    uint64_t start_value;
    uint64_t last_ns;
    uint64_t last_value;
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
        (struct source){.channel = channel, .curves = {of_all, own == of_all ? 0 : own}};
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
    uint64_t length_ns = source->last_ns - source->start_ns;
    enum quantity quantity = source->channel->quantity;
    double stored =
        quantity_is_counter(quantity) && length_ns
            ? steady_rate_next(&source->steady, source->last_value - source->start_value, length_ns)
            : (double)source->last_value;
    for (size_t i = 0; i < ARRAY_SIZE(source->curves); i++)
        if (source->curves[i])
            series_add(&curves->curves.items[source->curves[i] - 1].series,
                       excess(source->start_ns, curves->origin_wall_ns),
                       excess(source->last_ns, curves->origin_wall_ns),
                       stored * quantity_units[quantity].per_stored);
    source->start_ns = source->last_ns;
    source->start_value = source->last_value;
}

static void add_reading(struct curves *curves, struct source *source, struct reading reading,
                        uint64_t wall_ns)
{
    bool is_counter = quantity_is_counter(source->channel->quantity);
    wall_ns = max_u64(wall_ns, source->last_ns);
    if (!source->has_reading || reading.follows_gap || (is_counter && reading.value < source->last_value)) {
        close_interval(curves, source);
        source->start_ns = wall_ns;
        source->start_value = reading.value;
    }
    source->has_reading = true;
    source->last_ns = wall_ns;
    source->last_value = reading.value;
    if (!is_counter || (wall_ns - source->start_ns) / REFRESHES_PER_RATE >= source->channel->refresh_ns)
        close_interval(curves, source);
}

static enum verdict add_samples(void *context, const struct replay_place *place, struct samples_block *block)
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
    curves->source_index = (struct map){0};
}

static json_t *describe_points(const struct series *series)
{
    size_t count = SERIES_POINTS;
    while (count && series->points[count - 1].weight_ns <= 0)
        count--;
    json_t *points = json_array();
    for (const struct point *point = series->points; point < series->points + count; point++)
        json_array_append_new(points, point->weight_ns <= 0 ? json_null()
                                      : point->min == point->max
                                          ? json_pack("[o]", html_real(point->min))
                                          : json_pack("[o o o]", html_real(point->sum / point->weight_ns),
                                                      html_real(point->min), html_real(point->max)));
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
                     html_real(quantity_is_counter(whole->quantity) ? whole->total : NAN), "mean",
                     html_real(whole->mean), "max", html_real(whole->max), "points",
                     describe_points(&curve->series));
}

static json_t *build_curves(const void *context, size_t count)
{
    const struct curves *curves = context;
    json_t *described = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(described, describe_curve(&curves->curves.items[i]));
    uint32_t step_bits = count ? curves->curves.items[0].series.step_bits : 0;
    return json_pack("{s:o, s:o, s:o, s:b, s:b}", "curves", described, "stepNs",
                     html_count(true, (uint64_t)1 << step_bits), "folded",
                     html_count(true, curves->keys.strings.count - count), "dropped",
                     curves->losses.dropped_segments != 0, "damaged",
                     curves->losses.damage.strings.count != 0);
}

static void give_one_step(struct curves *curves)
{
    uint64_t step_bits = 0;
    VECTOR_EACH(curve, &curves->curves)
        step_bits = max_u64(step_bits, curve->series.step_bits);
    VECTOR_EACH(curve, &curves->curves)
        series_widen(&curve->series, (uint32_t)step_bits);
}

json_t *html_telemetry(const struct profile *profile, struct machines *machines)
{
    struct curves curves = {.machines = machines, .origin_wall_ns = profile->facts.start_wall_ns};
    size_t nodes = profile->facts.hosts.strings.count;
    add_curves(&curves, profile, true);
    if (nodes > 1 && nodes <= NODES_APART_MAX)
        add_curves(&curves, profile, false);
    struct replay_visitor visitor = {&curves, begin_host, NULL, add_samples, end_host};
    char *error = replay_run(profile->facts.directory, &visitor, &curves.losses);
    add_known(&curves.losses.damage, error);
    free(error);
    give_one_step(&curves);
    json_t *described = html_fit(build_curves, &curves, curves.curves.count, SERIES_BYTES);
    string_set_free(&curves.losses.damage);
    string_set_free(&curves.keys);
    free(curves.sources.items);
    free(curves.curves.items);
    return described;
}
