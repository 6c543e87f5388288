/* Fits a window of each domain, and shares out its energy for good. */
#include <math.h>
#include <stdlib.h>

#include "analysis/energy/ledger.h"
#include "analysis/energy/power_fit.h"

#define UJ_PER_J 1e6
#define INTERVALS_PER_UNIT 4
#define INSEPARABLE_NAMED 8
#define NO_INTERVAL UINT32_MAX

/* What has a power: a name of the ledger's, plus 1; or 0 for work that is no unit's. */
struct consumer {
    uint32_t key;
    uint64_t ns;
};

struct window {
    struct ledger *ledger;
    struct channel_sums *channel;
    VECTOR(struct fit_interval) intervals;
    uint32_t *interval_of_cell;
    bool *draws_on_it; /* by root */
    uint8_t *unit_of_key;
    size_t unit_count;
    bool last_is_pool; /* of all the consumers that ran least */
    struct power_fit fit;
};

static void add_measured(struct ledger *ledger, const struct energy_interval *interval)
{
    VECTOR_EACH(energy, &ledger->measured) {
        if (energy->pass == interval->pass && energy->domain == interval->domain) {
            energy->energy_uj += interval->energy_uj;
            return;
        }
    }
    *VECTOR_PUSH(&ledger->measured) =
        (struct pass_energy){interval->pass, interval->domain, interval->energy_uj};
}

static void take_intervals(struct window *window, uint64_t until_ns)
{
    struct ledger *ledger = window->ledger;
    memset(window->interval_of_cell, 0xff, ledger->edges.count * sizeof *window->interval_of_cell);
    VECTOR_EACH(interval, &ledger->intervals) {
        if (interval->domain != window->channel->domain || interval->end_ns > until_ns)
            continue;
        size_t end = ledger_edges_until(ledger, interval->end_ns);
        for (size_t cell = excess(ledger_edges_until(ledger, interval->start_ns), 1); cell + 1 < end; cell++)
            window->interval_of_cell[cell] = (uint32_t)window->intervals.count;
        *VECTOR_PUSH(&window->intervals) = (struct fit_interval){
            .seconds = (double)max_u64(interval->end_ns - interval->start_ns, 1) / NS_PER_S,
            .joules = (double)interval->energy_uj / UJ_PER_J};
        add_measured(ledger, interval);
    }
}

static bool draws_on(const struct ledger *ledger, const struct ledger_root *root,
                     const struct channel_sums *channel)
{
    if (channel->consumers == CONSUMERS_DEVICE)
        return root->uuid && root->uuid == channel->uuid;
    if (channel->consumers == CONSUMERS_THREADS)
        return !root->device || strcmp(ledger->names.strings.items[root->uuid], UUID_OF_CPU) == 0;
    return channel->consumers == CONSUMERS_NODE;
}

/* Returns false if it has no part in this window of this domain. */
static bool find_key(const struct window *window, const struct occupancy *occupancy, uint32_t *key)
{
    const struct node *node = occupancy->node ? &window->ledger->tree.nodes.items[occupancy->node] : NULL;
    *key = node ? node->unit + 1 : 0;
    return window->interval_of_cell[occupancy->cell] != NO_INTERVAL &&
           (!node || window->draws_on_it[node->root]);
}

static int compare_consumers(const void *left, const void *right)
{
    const struct consumer *a = left;
    const struct consumer *b = right;
    return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns) : (a->key > b->key) - (a->key < b->key);
}

static void choose_units(struct window *window)
{
    VECTOR(struct consumer) consumers = {0};
    struct map index = {0};
    uint32_t key = 0;
    VECTOR_EACH(occupancy, &window->ledger->occupancies) {
        if (!find_key(window, occupancy, &key))
            continue;
        struct consumer *consumer = VECTOR_AT(&consumers, map_number(&index, key));
        *consumer = (struct consumer){key, consumer->ns + occupancy->ns};
    }
    if (consumers.count)
        qsort(consumers.items, consumers.count, sizeof *consumers.items, compare_consumers);
    size_t most = min_u64(FIT_UNITS_MAX, window->intervals.count / INTERVALS_PER_UNIT + 1);
    window->unit_count = min_u64(consumers.count, most);
    window->last_is_pool = consumers.count > most;
    for (size_t i = 0; i < consumers.count; i++)
        window->unit_of_key[consumers.items[i].key] = (uint8_t)min_u64(i, most - 1);
    free(consumers.items);
    map_free(&index);
}

static void judge_fit(const struct window *window)
{
    struct fit_quality *quality = &window->channel->fit;
    double joules = 0;
    double seconds = 0;
    VECTOR_EACH(interval, &window->intervals) {
        joules += interval->joules;
        seconds += interval->seconds;
    }
    VECTOR_EACH(interval, &window->intervals) {
        quality->variation +=
            pow(interval->joules - joules / seconds * interval->seconds, 2) / interval->seconds;
        quality->residual +=
            pow(interval->joules - power_fit_joules(&window->fit, interval), 2) / interval->seconds;
    }
    quality->intervals += window->intervals.count;
    quality->idle_j += window->fit.idle_is_base ? window->fit.idle_w * seconds : 0;
    quality->idle_s += window->fit.idle_is_base ? seconds : 0;
}

/* Each interval's energy is shared as the fit expects, so what the fit misses is shared too. */
static void share_out(struct window *window)
{
    struct ledger *ledger = window->ledger;
    AUTO_FREE double *scales = heap_zeroed(window->intervals.count, sizeof *scales);
    for (size_t i = 0; i < window->intervals.count; i++) {
        double expected = power_fit_joules(&window->fit, &window->intervals.items[i]);
        scales[i] = expected > 0 ? window->intervals.items[i].joules / expected : 0;
    }
    AUTO_FREE double *joules = heap_zeroed(ledger->tree.nodes.count, sizeof *joules);
    uint32_t key = 0;
    VECTOR_EACH(occupancy, &ledger->occupancies) {
        if (!find_key(window, occupancy, &key) || !key)
            continue;
        joules[occupancy->node] += scales[window->interval_of_cell[occupancy->cell]] *
                                   window->fit.watts[window->unit_of_key[key]] * (double)occupancy->ns /
                                   NS_PER_S;
        tree_tallies(&ledger->tree, occupancy->node)[window->channel->domain].measured = 1;
    }
    for (uint32_t node = 1; node < ledger->tree.nodes.count; node++) {
        if (!(joules[node] > 0))
            continue;
        /* Rounded down, so that [outside] is never left with less than nothing. */
        struct tally *tally = &tree_tallies(&ledger->tree, node)[window->channel->domain];
        tally->total = tally->once = tally->self += (uint64_t)fmin(joules[node] * UJ_PER_J, 0x1p62);
        window->channel->fit.shared_j += joules[node];
        uint32_t name = ledger->tree.nodes.items[node].unit;
        size_t unit = window->unit_of_key[name + 1];
        if (window->fit.is_separate[unit] && !(window->last_is_pool && unit + 1 == window->unit_count))
            continue;
        window->channel->fit.by_time_j += joules[node];
        if (ledger->inseparable.strings.count < INSEPARABLE_NAMED)
            string_set_add(&ledger->inseparable, ledger->names.strings.items[name]);
    }
}

static void freeze_domain(struct window *window, uint64_t until_ns)
{
    struct ledger *ledger = window->ledger;
    window->intervals.count = 0;
    take_intervals(window, until_ns);
    if (!window->intervals.count)
        return;
    for (size_t root = 0; root < ledger->roots.count; root++)
        window->draws_on_it[root] = draws_on(ledger, &ledger->roots.items[root], window->channel);
    choose_units(window);
    uint32_t key = 0;
    VECTOR_EACH(occupancy, &ledger->occupancies)
        if (find_key(window, occupancy, &key))
            window->intervals.items[window->interval_of_cell[occupancy->cell]]
                .busy_s[window->unit_of_key[key]] += (double)occupancy->ns / NS_PER_S;
    power_fit(&window->fit, window->intervals.items, window->intervals.count, window->unit_count);
    judge_fit(window);
    share_out(window);
}

static void drop_frozen(struct ledger *ledger, uint64_t until_ns)
{
    uint64_t needed_ns = until_ns;
    size_t kept = 0;
    VECTOR_EACH(interval, &ledger->intervals) {
        if (interval->end_ns <= until_ns)
            continue;
        needed_ns = min_u64(needed_ns, interval->start_ns);
        ledger->intervals.items[kept++] = *interval;
    }
    ledger->intervals.count = kept;
    size_t dropped = excess(ledger_edges_until(ledger, needed_ns), until_ns != UINT64_MAX);
    ledger->edges.count -= dropped;
    memmove(ledger->edges.items, ledger->edges.items + dropped, ledger->edges.count * sizeof(uint64_t));
    kept = 0;
    VECTOR_EACH(occupancy, &ledger->occupancies)
        if (occupancy->cell >= dropped)
            ledger->occupancies.items[kept++] =
                (struct occupancy){occupancy->cell - (uint32_t)dropped, occupancy->node, occupancy->ns};
    ledger->occupancies.count = kept;
}

void shares_freeze(struct ledger *ledger, uint64_t until_ns)
{
    if (!ledger->edges.count)
        return;
    struct window window = {
        .ledger = ledger,
        .interval_of_cell = heap_zeroed(ledger->edges.count, sizeof *window.interval_of_cell),
        .draws_on_it = heap_zeroed(ledger->roots.count, sizeof *window.draws_on_it),
        .unit_of_key = heap_zeroed(ledger->names.strings.count + 1, sizeof *window.unit_of_key),
    };
    VECTOR_EACH(channel, &ledger->channels) {
        window.channel = channel;
        if (channel->domain != NO_DOMAIN)
            freeze_domain(&window, until_ns);
    }
    drop_frozen(ledger, until_ns);
    free(window.intervals.items);
    free(window.interval_of_cell);
    free(window.draws_on_it);
    free(window.unit_of_key);
}
