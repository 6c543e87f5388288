/* A host's telemetry, and its shares of energy. */
#include <math.h>
#include <stdlib.h>

#include "analysis/load/merge.h"
#include "base/warnings/codes.h"

#define ENERGY_DECIMALS 6

struct ledger_merge {
    const struct host_merge *on;
    const struct ledger *ledger;
    uint32_t total_column;
    uint32_t *nodes;      /* the profile's, or 0 */
    struct map processes; /* by tag, and by thread_key(): the place among the host's, plus 1 */
};

static const char *kept_name(const struct ledger_merge *merge, uint32_t name)
{
    return string_set_keep(&merge->on->profile->texts, merge->ledger->names.strings.items[name]);
}

static void add_telemetry(const struct ledger_merge *merge, const struct channel_sums *channel)
{
    double scale = quantity_units[channel->quantity].per_stored;
    double sum =
        quantity_is_counter(channel->quantity) ? (double)channel->total * NS_PER_S : channel->level_ns;
    double mean = channel->measured_ns ? sum / (double)channel->measured_ns : channel->min;
    *VECTOR_PUSH(&merge->on->profile->facts.telemetry) = (struct telemetry){
        .node = merge->on->name,
        .sensor = kept_name(merge, channel->sensor),
        .part = kept_name(merge, channel->part),
        .name = kept_name(merge, channel->name),
        .uuid = kept_name(merge, channel->uuid),
        .model = kept_name(merge, channel->model),
        .quantity = channel->quantity,
        .in_total = channel->in_total,
        .seconds = (double)channel->measured_ns / NS_PER_S,
        .total = scale * (double)channel->total,
        .mean = scale * mean,
        .min = scale * fmin(channel->min, mean),
        .max = scale * fmax(channel->max, mean),
        .fit = channel->fit,
    };
}

static uint32_t energy_column(struct profile *profile, const char *domain)
{
    AUTO_FREE char *name = domain ? heap_format(ENERGY_METRIC ":%s", domain) : heap_format(ENERGY_METRIC);
    return profile_metric(
        profile,
        &(struct metric){
            .name = name, .unit = "J", .decimals = ENERGY_DECIMALS, .is_energy = true, .is_domain = domain});
}

/* The first release stored no tag, so its roots are known by their thread. */
static uint64_t thread_key(uint32_t pass, uint32_t tid)
{
    return (uint64_t)(pass + 1) << 32 | tid;
}

static void index_process(struct map *processes, const struct process *process, uint32_t place)
{
    map_put(processes, process_tag(process), place);
    VECTOR_EACH(root, &process->sums->roots)
        if (root->tid && !map_get(processes, thread_key(process->schedule.pass, root->tid)))
            map_put(processes, thread_key(process->schedule.pass, root->tid), place);
}

static uint32_t map_root(const struct ledger_merge *merge, const struct ledger_root *root)
{
    char *const *names = merge->ledger->names.strings.items;
    uint32_t place =
        map_get(&merge->processes, root->process ? root->process : thread_key(root->pass, root->tid));
    const struct process *process = place ? &merge->on->host->processes.items[place - 1] : NULL;
    struct origin origin = merge_origin(merge->on, process, root->tid);
    origin.pass_number = root->pass;
    origin.rank_plus_one = root->rank_plus_one;
    origin.phase = root->phase ? names[root->phase] : FIRST_PHASE;
    origin.device = root->device ? names[root->device] : NULL;
    return profile_root(merge->on->profile, &origin);
}

static void map_nodes(struct ledger_merge *merge)
{
    struct profile *profile = merge->on->profile;
    const struct ledger *ledger = merge->ledger;
    AUTO_FREE uint32_t *units = heap_zeroed(ledger->names.strings.count, sizeof *units); /* plus 1 */
    for (uint32_t number = 1; number < ledger->tree.nodes.count; number++) {
        const struct node *node = &ledger->tree.nodes.items[number];
        uint32_t parent =
            merge->nodes[profile_is_by(profile, BY_DEVICE) ? ledger->roots.items[node->root].node
                                                           : node->parent];
        if (!node->depth)
            merge->nodes[number] = map_root(merge, &ledger->roots.items[node->root]);
        if (!node->depth || !parent)
            continue;
        if (!units[node->unit])
            units[node->unit] = string_set_add(&profile->units, ledger->names.strings.items[node->unit]) + 1;
        merge->nodes[number] = profile_child(profile, parent, units[node->unit] - 1, SPAN_SHARE);
    }
}

static void add_energy(struct profile *profile, uint32_t node, uint32_t column, uint64_t energy_uj)
{
    const struct node *nodes = profile->tree.nodes.items;
    for (uint32_t at = node; at && column != NO_METRIC; at = nodes[at].parent)
        tally_add_span(&profile_tallies(profile, at)[column], energy_uj, at == node ? energy_uj : 0,
                       nodes[at].recursion_depth ? 0 : energy_uj);
}

/* Where the energy goes that no unit accounts for; or 0. */
static uint32_t root_of_rest(const struct ledger_merge *merge, const struct channel_sums *channel,
                             uint32_t number)
{
    const struct host_merge *on = merge->on;
    struct origin origin = merge_origin(on, NULL, 0);
    origin.pass_number = number;
    origin.is_unaccounted = true;
    VECTOR_EACH(root, &merge->ledger->roots)
        if (!origin.device && channel->consumers == CONSUMERS_DEVICE && root->uuid &&
            root->uuid == channel->uuid && root->pass == number)
            origin.device = merge->ledger->names.strings.items[root->device];
    if (!profile_divides_passes(on->profile) || profile_is_by(on->profile, BY_DEVICE))
        return profile_root(on->profile, &origin);
    return profile_root_of_pass(on->profile, profile_pass(on->profile, &origin), NODE_KEY,
                                "energy that no unit accounts for");
}

static void add_domain(const struct ledger_merge *merge, const struct channel_sums *channel)
{
    struct profile *profile = merge->on->profile;
    const struct ledger *ledger = merge->ledger;
    uint32_t columns[] = {energy_column(profile, ledger->names.strings.items[channel->part]),
                          channel->in_total ? merge->total_column : NO_METRIC};
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        if (columns[i] == NO_METRIC)
            continue;
        profile->metrics.items[columns[i]].available = true;
        uint64_t shared_uj[META_PASSES_MAX] = {0};
        for (uint32_t number = 1; number < ledger->tree.nodes.count; number++) {
            const struct tally *tally = &tree_tallies(&ledger->tree, number)[channel->domain];
            if (!tally->measured || !merge->nodes[number])
                continue;
            add_energy(profile, merge->nodes[number], columns[i], tally->self);
            shared_uj[ledger->roots.items[ledger->tree.nodes.items[number].root].pass] += tally->self;
        }
        VECTOR_EACH(energy, &ledger->measured) {
            uint32_t root =
                energy->domain == channel->domain ? root_of_rest(merge, channel, energy->pass) : 0;
            add_energy(profile, root, columns[i], excess(energy->energy_uj, shared_uj[energy->pass]));
            if (root)
                profile_tallies(profile, root)[columns[i]].guessed |= channel->is_interpolated;
        }
    }
}

void merge_ledger(const struct host_merge *on)
{
    const struct ledger *ledger = &on->host->summary.ledger;
    if (!ledger->names.strings.count)
        return;
    struct ledger_merge merge = {on, ledger, energy_column(on->profile, NULL),
                                 .nodes = heap_zeroed(ledger->tree.nodes.count, sizeof *merge.nodes)};
    for (uint32_t i = 0; i < on->host->processes.count; i++)
        index_process(&merge.processes, &on->host->processes.items[i], i + 1);
    map_nodes(&merge);
    map_free(&merge.processes);
    VECTOR_EACH(channel, &ledger->channels) {
        if (channel->gaps && channel->in_total)
            warnings_add(&on->profile->warnings, WARN_ENERGY_COUNTER_RESET,
                         ledger->names.strings.items[channel->part]);
        if (channel->intervals)
            add_telemetry(&merge, channel);
        /* Nothing runs on no energy. */
        if (channel->in_total && !channel->total && channel->measured_ns > NS_PER_S)
            warnings_add(&on->profile->warnings, WARN_ENERGY_COUNTER_STUCK,
                         ledger->names.strings.items[channel->part]);
        if (channel->total && channel->domain != NO_DOMAIN)
            add_domain(&merge, channel);
    }
    string_set_add_all(&on->profile->inseparable, &ledger->inseparable);
    free(merge.nodes);
}
