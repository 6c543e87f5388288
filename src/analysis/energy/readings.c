/* Folds the samplers' readings into each channel's sums, and into intervals of energy. */
#include <stdlib.h>

#include "analysis/energy/channel_intervals.h"
#include "analysis/energy/ledger.h"
#include "analysis/fold/cursor.h"
#include "analysis/fold/time_limits.h"

struct folding {
    const process_list *processes;
    const struct process *sampler;
    struct ledger *ledger;
    uint32_t *channel_of_id; /* the index plus 1 */
    bool sampler_runs;
    uint64_t blocks_left;
    bool is_cut; /* by a window or by time limits */
};

static uint32_t find_channel(struct ledger *ledger, const struct meta_channel *about, struct map *index)
{
    struct channel_sums channel = {
        .sensor = string_set_add(&ledger->names, about->sensor),
        .part = string_set_add(&ledger->names, about->part),
        .name = string_set_add(&ledger->names, about->name),
        .uuid = string_set_add(&ledger->names, about->uuid),
        .model = string_set_add(&ledger->names, about->model),
        .quantity = about->quantity,
        .consumers = about->consumers,
        .in_total = about->in_total,
        .refresh_ns = about->refresh_ns,
        .domain = NO_DOMAIN,
    };
    for (size_t i = index->count; i < ledger->channels.count; i++) {
        const struct channel_sums *known = &ledger->channels.items[i];
        map_put(index, (uint64_t)known->sensor << 44 ^ (uint64_t)known->part << 22 ^ known->name,
                (uint32_t)i + 1);
    }
    uint32_t known =
        map_get(index, (uint64_t)channel.sensor << 44 ^ (uint64_t)channel.part << 22 ^ channel.name);
    if (known)
        return known;
    if (channel.quantity == QUANTITY_ENERGY && (channel.consumers || channel.in_total) &&
        ledger->tree.column_count < LEDGER_DOMAINS_MAX) {
        channel.domain = ledger->tree.column_count;
        tree_insert_columns(&ledger->tree, channel.domain, 1);
    }
    *VECTOR_PUSH(&ledger->channels) = channel;
    return (uint32_t)ledger->channels.count;
}

/* Those of the total come first, in case there is not room for every domain. */
static uint32_t *map_channels(struct ledger *ledger, const struct process *sampler)
{
    uint32_t *channel_of_id = heap_zeroed(TELEMETRY_CHANNELS_MAX, sizeof *channel_of_id);
    struct map index = {0};
    string_set_add(&ledger->names, "");
    for (int in_total = 1; in_total >= 0; in_total--)
        VECTOR_EACH(about, &sampler->channels)
            if (about->in_total == in_total && about->id < TELEMETRY_CHANNELS_MAX)
                channel_of_id[about->id] = find_channel(ledger, about, &index);
    map_free(&index);
    return channel_of_id;
}

/* What has been occupied cannot be cut again. */
static void add_edge(struct ledger *ledger, uint64_t time_ns)
{
    time_ns = max_u64(time_ns, ledger->occupied_until_ns);
    size_t place = ledger_edges_until(ledger, time_ns);
    if (place && ledger->edges.items[place - 1] == time_ns)
        return;
    (void)VECTOR_PUSH(&ledger->edges);
    uint64_t *edges = ledger->edges.items;
    memmove(edges + place + 1, edges + place, (ledger->edges.count - 1 - place) * sizeof *edges);
    edges[place] = time_ns;
}

/* A process of the pass that had begun last by then. */
static const struct process *pass_at(const struct folding *folding, uint64_t time_ns)
{
    const struct process *latest = NULL;
    VECTOR_EACH(process, folding->processes)
        if (process->schedule.pass > (latest ? latest->schedule.pass : 0) &&
            process->identity.start_monotonic_ns < time_ns)
            latest = process;
    return latest ? latest : folding->sampler;
}

/* Returns false if none of it is in the window, and within the time limits. */
static bool cut_to_window(const struct folding *folding, struct interval *time)
{
    if (!folding->is_cut)
        return true;
    const struct process *process = pass_at(folding, time->start + interval_length(*time) / 2);
    return window_cut(process->window, time) &&
           window_cut(time_limits_of_pass(folding->processes, process->schedule.pass), time);
}

static void note_extremes(struct channel_sums *channel, double value)
{
    channel->min = channel->intervals && channel->min < value ? channel->min : value;
    channel->max = channel->intervals && channel->max > value ? channel->max : value;
    channel->intervals++;
}

static void close_interval(struct folding *folding, struct channel_sums *channel)
{
    struct interval time = {channel->start_ns, channel->last_ns};
    uint64_t length_ns = interval_length(time);
    uint64_t gain = channel->last_value - channel->start_value;
    if (!length_ns || !quantity_is_counter(channel->quantity))
        return;
    channel->start_ns = channel->last_ns;
    channel->start_value = channel->last_value;
    if (!cut_to_window(folding, &time))
        return;
    /* The rate over a stub of an interval is mostly rounding. */
    if (2 * length_ns * channel->intervals >= channel->measured_ns)
        note_extremes(channel, (double)gain * NS_PER_S / (double)length_ns);
    channel->is_interpolated |= gain && interval_length(time) != length_ns;
    gain = interval_length(time) == length_ns ? gain : share_by_time(gain, interval_length(time), length_ns);
    channel->total += gain;
    channel->until_ns = time.end;
    channel->measured_ns += interval_length(time);
    if (channel->domain != NO_DOMAIN) {
        uint32_t pass = pass_at(folding, time.start + interval_length(time) / 2)->schedule.pass;
        if (folding->is_cut)
            add_edge(folding->ledger, time.start);
        add_edge(folding->ledger, time.end);
        *VECTOR_PUSH(&folding->ledger->intervals) =
            (struct energy_interval){channel->domain, pass, time.start, time.end, gain};
    }
}

static void add_count(struct folding *folding, struct channel_sums *channel, const struct reading *reading,
                      uint64_t time_ns)
{
    if (!channel->last_ns || reading->follows_gap || reading->value < channel->last_value) {
        close_interval(folding, channel);
        channel->gaps +=
            channel->last_ns && cut_to_window(folding, &(struct interval){channel->last_ns, time_ns});
        channel->start_ns = time_ns;
        channel->start_value = reading->value;
        if (channel->domain != NO_DOMAIN)
            add_edge(folding->ledger, max_u64(time_ns, folding->sampler->window.start));
    }
    channel->last_ns = time_ns;
    channel->last_value = reading->value;
    if ((time_ns - channel->start_ns) / REFRESHES_PER_INTERVAL >= channel->refresh_ns)
        close_interval(folding, channel);
}

static void add_level(const struct folding *folding, struct channel_sums *channel,
                      const struct reading *reading, uint64_t time_ns)
{
    struct interval time = {channel->last_ns && !reading->follows_gap ? channel->last_ns : time_ns, time_ns};
    channel->last_ns = time_ns;
    if (!cut_to_window(folding, &time))
        return;
    note_extremes(channel, (double)reading->value);
    channel->measured_ns += interval_length(time);
    channel->level_ns += (double)reading->value * (double)interval_length(time);
}

static bool has_new_channel(const struct folding *folding, struct sampler_block block)
{
    for (struct reading reading; telemetry_next(&block, &reading);)
        if (!folding->channel_of_id[reading.channel])
            return true;
    return false;
}

static enum verdict fold_block(void *context, struct sampler_block *block)
{
    struct folding *folding = context;
    struct ledger *ledger = folding->ledger;
    if (!folding->blocks_left || (folding->sampler_runs && has_new_channel(folding, *block)))
        return VERDICT_STOP;
    folding->blocks_left--;
    struct interval unread = {ledger->last_reading_ns, block->monotonic_ns};
    if (ledger->awaits_sampler && cut_to_window(folding, &unread))
        ledger->unsampled_ns += interval_length(unread);
    ledger->awaits_sampler = false;
    ledger->last_reading_ns = max_u64(ledger->last_reading_ns, block->monotonic_ns);
    for (struct reading reading; telemetry_next(block, &reading);) {
        if (!folding->channel_of_id[reading.channel])
            continue;
        struct channel_sums *channel = &ledger->channels.items[folding->channel_of_id[reading.channel] - 1];
        uint64_t time_ns = max_u64(max_u64(block->monotonic_ns, channel->last_ns), 1);
        if (quantity_is_counter(channel->quantity))
            add_count(folding, channel, &reading, time_ns);
        else
            add_level(folding, channel, &reading, time_ns);
    }
    return block->contents.failed ? VERDICT_MALFORMED : VERDICT_TAKEN;
}

static void end_sampler(struct folding *folding, struct process *sampler)
{
    struct ledger *ledger = folding->ledger;
    VECTOR_EACH(channel, &ledger->channels) {
        close_interval(folding, channel);
        channel->start_ns = channel->start_value = channel->last_ns = channel->last_value = 0;
    }
    sampler->summary->sampler_ended = true;
    ledger->sampler_deaths += !sampler->exited;
    ledger->awaits_sampler |= !sampler->exited;
    ledger->last_reading_ns = max_u64(ledger->last_reading_ns, sampler->identity.start_monotonic_ns);
}

/* Returns NULL if there is none. `*is_last` tells whether another came after it. */
static struct process *earliest_sampler(const process_list *processes, bool *is_last)
{
    struct process *earliest = NULL;
    size_t count = 0;
    VECTOR_EACH(process, processes) {
        if (process->identity.job.role != ROLE_SAMPLER || !process->files || process->summary->sampler_ended)
            continue;
        if (!count++ || process->summary->start_ns < earliest->summary->start_ns)
            earliest = process;
    }
    *is_last = count == 1;
    return earliest;
}

bool readings_fold(struct ledger *ledger, const process_list *processes, uint64_t most_blocks)
{
    bool is_last = false;
    struct process *sampler = earliest_sampler(processes, &is_last);
    if (!sampler)
        return false;
    struct folding folding = {processes,
                              sampler,
                              ledger,
                              map_channels(ledger, sampler),
                              is_last && sampler->still_runs,
                              most_blocks,
                              sampler->window.end || time_limits_of_pass(processes, EVERY_PASS).end};
    struct lane_visitor visitor = {
        .context = &folding, .readings = fold_block, .damage = &sampler->summary->damage};
    if (sampler->files->lanes.count)
        run_read_lane(sampler->files, sampler->files->lanes.items,
                      &process_progress(sampler, sampler->files->lanes.items)->in_ledger, LANE_WITH_TAIL,
                      &visitor);
    if (folding.blocks_left && !folding.sampler_runs)
        end_sampler(&folding, sampler);
    free(folding.channel_of_id);
    return !folding.blocks_left || !is_last;
}
