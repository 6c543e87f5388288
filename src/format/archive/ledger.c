#include "format/archive/ledger.h"

#include <stdlib.h>

static void code_channel(struct codec *codec, struct channel_sums *channel, const struct ledger *ledger)
{
    uint32_t *const names[] = {&channel->sensor, &channel->part, &channel->name, &channel->uuid,
                               &channel->model};
    uint64_t *const counts[] = {&channel->refresh_ns,    &channel->measured_ns, &channel->intervals,
                                &channel->total,         &channel->gaps,        &channel->start_ns,
                                &channel->start_value,   &channel->last_ns,     &channel->last_value,
                                &channel->fit.intervals, &channel->until_ns};
    double *const reals[] = {&channel->level_ns,      &channel->min,          &channel->max,
                             &channel->fit.variation, &channel->fit.residual, &channel->fit.idle_j,
                             &channel->fit.idle_s,    &channel->fit.shared_j, &channel->fit.by_time_j};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        CODE_BELOW(codec, *names[i], ledger->names.strings.count);
    CODE_BELOW(codec, channel->quantity, QUANTITY_COUNT);
    CODE_BELOW(codec, channel->consumers, CONSUMERS_COUNT);
    CODE(codec, channel->in_total);
    CODE(codec, channel->domain);
    codec->in.failed |= channel->domain >= ledger->tree.column_count && channel->domain != NO_DOMAIN;
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        CODE(codec, *counts[i]);
    for (size_t i = 0; i < ARRAY_SIZE(reals); i++)
        code_real(codec, reals[i]);
}

static void code_roots(struct codec *codec, struct ledger *ledger)
{
    CODE_EACH(codec, root, &ledger->roots) {
        CODE_BELOW(codec, root->pass, META_PASSES_MAX);
        CODE(codec, root->rank_plus_one);
        CODE(codec, root->tid);
        CODE_BELOW(codec, root->phase, ledger->names.strings.count);
        CODE_BELOW(codec, root->device, ledger->names.strings.count);
        CODE_BELOW(codec, root->uuid, ledger->names.strings.count);
    }
    codec->in.failed |= ledger->roots.count != ledger->tree.root_count;
    for (uint32_t number = 1; number < ledger->tree.nodes.count && !codec->in.failed; number++)
        if (!ledger->tree.nodes.items[number].parent)
            ledger->roots.items[ledger->tree.nodes.items[number].root].node = number;
}

static void code_window(struct codec *codec, struct ledger *ledger)
{
    CODE(codec, ledger->occupied_until_ns);
    uint64_t before_ns = 0;
    CODE_EACH(codec, edge, &ledger->edges)
        before_ns = *edge = before_ns + codec_below(codec, *edge - before_ns, UINT64_MAX - before_ns);
    CODE_EACH(codec, interval, &ledger->intervals) {
        CODE_BELOW(codec, interval->domain, ledger->tree.column_count);
        CODE_BELOW(codec, interval->pass, META_PASSES_MAX);
        CODE(codec, interval->start_ns);
        interval->end_ns = interval->start_ns + codec_number(codec, interval->end_ns - interval->start_ns);
        CODE(codec, interval->energy_uj);
    }
    CODE_EACH(codec, occupancy, &ledger->occupancies) {
        CODE_BELOW(codec, occupancy->cell, ledger->edges.count);
        CODE_BELOW(codec, occupancy->node, max_u64(ledger->tree.nodes.count, 1));
        CODE(codec, occupancy->ns);
    }
}

void code_ledger(struct codec *codec, struct ledger *ledger)
{
    code_strings(codec, &ledger->names);
    code_tree(codec, &ledger->tree, ledger->names.strings.count);
    codec->in.failed |= ledger->tree.column_count > LEDGER_DOMAINS_MAX;
    code_roots(codec, ledger);
    CODE_EACH(codec, channel, &ledger->channels)
        code_channel(codec, channel, ledger);
    CODE_EACH(codec, energy, &ledger->measured) {
        CODE_BELOW(codec, energy->pass, META_PASSES_MAX);
        CODE_BELOW(codec, energy->domain, ledger->tree.column_count);
        CODE(codec, energy->energy_uj);
    }
    code_strings(codec, &ledger->inseparable);
    CODE(codec, ledger->last_reading_ns);
    CODE(codec, ledger->unsampled_ns);
    CODE(codec, ledger->sampler_deaths);
    CODE(codec, ledger->awaits_sampler);
    code_window(codec, ledger);
    if (codec_goes_on(codec))
        VECTOR_EACH(root, &ledger->roots)
            CODE(codec, root->process);
}

void ledger_free(struct ledger *ledger)
{
    string_set_free(&ledger->names);
    free(ledger->channels.items);
    tree_free(&ledger->tree);
    free(ledger->roots.items);
    free(ledger->measured.items);
    string_set_free(&ledger->inseparable);
    free(ledger->edges.items);
    free(ledger->intervals.items);
    free(ledger->occupancies.items);
    *ledger = (struct ledger){0};
}
