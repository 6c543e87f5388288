#include "analysis/query/rows.h"

#include <math.h>
#include <stdlib.h>

static uint32_t add_row(struct rows *rows, enum row_kind kind, uint32_t node)
{
    const struct profile *profile = rows->profile;
    enum span_kind ending = profile->tree.nodes.items[node].kind;
    struct result_row shown = {.kind = kind,
                               .state = ending == SPAN_OPEN || ending == SPAN_ASYNC_OPEN ? SPANS_OPEN
                                        : ending == SPAN_PARTIAL                         ? SPANS_PARTIAL
                                                                                         : SPANS_ENDED,
                               .group = profile_root_of(profile, node)->shown_as,
                               .step = kind == ROW_UNIT ? node : 0,
                               .parent = NO_ROW,
                               .source = (uint32_t)rows->rows.count,
                               .calls = kind != ROW_UNIT};
    packed_grow(&rows->rows, rows->rows.count + 1, sizeof(struct row));
    *rows_at(rows, shown.source) =
        (struct row){shown, node, profile->tree.nodes.items[node].root,
                     .is_cut_short = ending == SPAN_OPEN || ending == SPAN_PARTIAL};
    packed_grow(&rows->tallies, rows->rows.count, profile->tree.column_count * sizeof(struct tally));
    VECTOR_RESERVE(&rows->estimates, rows->rows.count * sites_width(&profile->tree.sites));
    return shown.source;
}

/* Async spans, filtered spans, assists and dispatches share a row with the others of their unit. */
static enum span_kind shown_kind(enum span_kind kind)
{
    return kind == SPAN_ASYNC || kind == SPAN_FILTERED || kind == SPAN_ASSIST || kind == SPAN_DISPATCH
               ? SPAN_FINISHED
           : kind == SPAN_ASYNC_OPEN ? SPAN_OPEN
                                     : kind;
}

static uint64_t row_key(const struct rows *rows, uint32_t root, const struct node *node, enum span_kind kind)
{
    return tree_key(root, rows->by_path ? node->path : node->unit, kind);
}

/* Passes are folded in order, so each row joins the end of its chain. */
static void chain(struct rows *rows, uint32_t first, uint32_t later)
{
    if (rows->keeps_passes_apart)
        return;
    while (rows_at(rows, first)->next_pass)
        first = rows_at(rows, first)->next_pass;
    rows_at(rows, first)->next_pass = later;
    rows_at(rows, later)->repeats = true;
}

static uint32_t row_of(struct rows *rows, struct map *index, uint32_t number)
{
    const struct node *node = &rows->profile->tree.nodes.items[number];
    uint64_t key = row_key(rows, node->root, node, shown_kind(node->kind));
    uint32_t row = map_get(index, key) - 1;
    if (row == NO_ROW) {
        row = add_row(rows, ROW_UNIT, number);
        map_put(index, key, row + 1);
    }
    return row;
}

/* Whether a counted span of the same unit lies around this one, and so holds its total already. */
static bool is_within_own_unit(const struct profile *profile, const struct node *node)
{
    for (const struct node *above = node;
         node->recursion_depth && (above = &profile->tree.nodes.items[above->parent])->depth;)
        if (above->unit == node->unit && (above->kind == SPAN_FINISHED || above->kind == SPAN_ASSIST) &&
            above->calls > 0)
            return true;
    return false;
}

static void add_estimates(struct rows *rows, uint32_t row, uint32_t number)
{
    const struct profile *profile = rows->profile;
    const struct node *node = &profile->tree.nodes.items[number];
    bool in_total = rows->by_path || !is_within_own_unit(profile, node);
    VECTOR_EACH(column, &profile->tree.sites.columns) {
        const struct node_estimate *from = estimates_of(profile, number, *column);
        const struct estimate *self = &from->self[rows->by_path ? ESTIMATE_FOR_PATH : ESTIMATE_FOR_UNIT];
        struct row_estimate *into =
            rows_estimate(rows, node->kind == SPAN_FILTERED ? 2 * node->root : row, *column);
        estimate_add(&into->self, self, 1);
        estimate_add(&into->total, self, in_total || node->kind == SPAN_FILTERED);
        estimate_add(&into->total, &from->children, in_total && node->kind != SPAN_FILTERED);
    }
}

static void take_from(struct tally *tally, uint64_t count)
{
    tally->total = tally->once = excess(tally->total, count);
    tally->self = excess(tally->self, count);
}

static void take_from_outside(struct rows *rows, uint32_t number, uint32_t first_column)
{
    const struct profile *profile = rows->profile;
    const struct tally *from = profile_tallies(profile, number);
    struct tally *outside = rows_tallies(rows, 2 * profile->tree.nodes.items[number].root);
    for (uint32_t column = first_column; column < profile->tree.column_count; column++) {
        /* Threads' spans can add up to more than a phase's wall time, and then what is left is not known. */
        if (profile->facts.has_phase_totals && from[column].self > outside[column].self)
            outside[column].measured = 0;
        take_from(&outside[column], from[column].self);
    }
}

static void add_durations(struct rows *rows, struct row *row, const struct histogram *durations)
{
    if (!histogram_size(&row->shown.durations)) {
        row->shown.durations = *durations;
        return;
    }
    if (!row->owns_durations) {
        struct histogram borrowed = row->shown.durations;
        row->shown.durations = (struct histogram){0};
        row->owns_durations = true;
        *VECTOR_PUSH(&rows->owners) = row->shown.source;
        histogram_merge(&row->shown.durations, &borrowed);
    }
    histogram_merge(&row->shown.durations, durations);
}

static void add_node(struct rows *rows, uint32_t row, uint32_t number)
{
    const struct profile *profile = rows->profile;
    const struct node *node = &profile->tree.nodes.items[number];
    const struct tally *from = profile_tallies(profile, number);
    struct row *about = rows_at(rows, row);
    rows->row_of_node[number] = row;
    about->shown.calls += (uint64_t)node->calls;
    add_durations(rows, about, &node->durations);
    about->shown.filtered_calls += (uint64_t)node->filtered_calls;
    if (node->kind == SPAN_ASYNC || node->kind == SPAN_ASYNC_OPEN) {
        interval_set_merge(&about->intervals, node->intervals);
        about->shown.async_calls += (uint64_t)node->calls;
        about->shown.async_ns += from[COLUMN_TIME].total;
    }
    if (node->kind == SPAN_DISPATCH && !profile_is_by(profile, BY_DEVICE)) {
        about->shown.device_calls += (uint64_t)node->calls;
        about->shown.async_ns += from[COLUMN_TIME].total;
    }
    for (uint32_t column = 0; column < profile->tree.column_count; column++)
        tally_merge(&rows_tallies(rows, row)[column], &from[column]);
    take_from_outside(rows, number, COLUMN_TIME);
    add_estimates(rows, row, number);
}

/* The row of a node's spans, however they ended; or NO_ROW. */
static uint32_t row_of_spans(const struct rows *rows, const struct map *index, uint32_t root,
                             const struct node *node)
{
    uint32_t row = NO_ROW;
    for (enum span_kind kind = SPAN_FINISHED; kind <= SPAN_PARTIAL && row == NO_ROW; kind++)
        row = map_get(index, row_key(rows, root, node, kind)) - 1;
    return row;
}

/* What has no row, such as a span that lay wholly in a block that is lost, stays in [outside]. */
static void add_share(struct rows *rows, const struct map *index, uint32_t number)
{
    const struct profile *profile = rows->profile;
    const struct node *node = &profile->tree.nodes.items[number];
    uint32_t row = row_of_spans(rows, index, node->root, node);
    if (row == NO_ROW)
        return;
    for (uint32_t column = COLUMN_TIME + 1; column < profile->metrics.count; column++)
        tally_merge(&rows_tallies(rows, row)[column], &profile_tallies(profile, number)[column]);
    take_from_outside(rows, number, COLUMN_TIME + 1);
}

/* A span's time is its own thread's, so the time of the workers that it waits for is left out, or a unit's
 * share would shrink as its pool grew. It is shown where the span's own thread is not. */
static void add_assist_time(struct rows *rows, uint32_t row, uint32_t number)
{
    const struct profile *profile = rows->profile;
    const struct row *about = rows_at(rows, row);
    struct tally time = profile_tallies(profile, number)[COLUMN_TIME];
    if (profile->facts.has_phase_totals || about->shown.async_calls || !time.measured)
        return;
    uint32_t outside = 2 * profile->tree.nodes.items[number].root;
    take_from(&rows_tallies(rows, outside)[COLUMN_TIME], time.self);
    if (!about->assists && !profile_is_by(profile, BY_THREAD)) {
        take_from(&rows_tallies(rows, outside + 1)[COLUMN_TIME], time.self);
        return;
    }
    struct tally *into = &rows_tallies(rows, row)[COLUMN_TIME];
    time.in_parts = true;
    tally_merge(into, &time);
    into->measured = min_u64(into->measured, about->shown.calls + about->assists);
}

/* Assists go to the span's own row, and are no calls. */
static void add_assists(struct rows *rows, struct map *index, uint32_t number)
{
    const struct profile *profile = rows->profile;
    const struct node *node = &profile->tree.nodes.items[number];
    uint32_t row = row_of_spans(rows, index, node->root, node);
    row = row == NO_ROW ? row_of(rows, index, number) : row;
    struct row *about = rows_at(rows, row);
    about->assists += about->shown.calls ? 0 : (uint64_t)node->calls;
    add_assist_time(rows, row, number);

    for (uint32_t column = COLUMN_TIME + 1; column < profile->tree.column_count; column++) {
        const struct tally *from = &profile_tallies(profile, number)[column];
        struct tally *into = &rows_tallies(rows, row)[column];
        /* A span that launched nothing has counted that too, if only devices count the event. */
        bool on_devices = column < profile->metrics.count && !profile->metrics.items[column].sources;
        into->split |=
            !on_devices && !about->assists && into->measured < about->shown.calls - about->shown.async_calls;
        uint64_t measured = about->assists                 ? into->measured + from->measured
                            : on_devices && from->measured ? about->shown.calls
                            : into->measured               ? into->measured
                                                           : min_u64(from->measured, about->shown.calls);
        tally_merge(into, from);
        into->measured = measured;
        into->split |= from->split;
        into->in_parts |= from->total != 0;
    }
    take_from_outside(rows, number, COLUMN_TIME + 1);
    add_estimates(rows, row, number);
}

/* [outside] starts as all of its root, and gives up the self of each unit. They are rows 2n and 2n + 1. */
static void add_root(struct rows *rows, const struct root *root)
{
    const struct profile *profile = rows->profile;
    uint32_t outside = add_row(rows, ROW_OUTSIDE, root->node);
    uint32_t all = add_row(rows, ROW_ALL, root->node);
    rows_at(rows, all)->wall = root->wall;
    if (outside != 2 * root->shown_as) {
        chain(rows, 2 * root->shown_as, outside);
        chain(rows, 2 * root->shown_as + 1, all);
    }
    for (uint32_t column = 0; column < profile->tree.column_count; column++) {
        const struct tally *whole = &profile_tallies(profile, root->node)[column];
        struct tally tally = {.measured = whole->measured != 0,
                              .total = whole->total,
                              .once = whole->total,
                              .split = whole->split,
                              .guessed = whole->guessed};
        *VECTOR_PUSH(&rows->threads_measured) = whole->measured;
        rows_tallies(rows, all)[column] = tally;
        tally.self = tally.total;
        rows_tallies(rows, outside)[column] = tally;
        if (!sites_have(&profile->tree.sites, column))
            continue;
        const struct node_estimate *estimate = estimates_of(profile, root->node, column);
        *rows_estimate(rows, outside, column) = (struct row_estimate){estimate->self[0], estimate->self[0]};
        rows_estimate(rows, all, column)->total = estimate->self[0];
        estimate_add(&rows_estimate(rows, all, column)->total, &estimate->children, 1);
    }
}

static void add_idle(struct rows *rows, const struct root *root)
{
    if (!root->idle.count || !root->idle.items[COLUMN_TIME].count)
        return;
    uint32_t row = add_row(rows, ROW_IDLE, root->node);
    struct tally *idle = rows_tallies(rows, row);
    struct tally *outside = rows_tallies(rows, 2 * (uint32_t)(root - rows->profile->roots.items));
    for (uint32_t column = 0; column < root->idle.count; column++) {
        if (!root->idle.items[column].known)
            continue;
        uint64_t spent = min_u64(root->idle.items[column].count, outside[column].self);
        tally_add_span(&idle[column], 0, 0, 0);
        idle[column].total = idle[column].once = idle[column].self = spent;
        take_from(&outside[column], idle[column].self);
    }
    idle[COLUMN_TIME].guessed = outside[COLUMN_TIME].guessed;
    outside[COLUMN_TIME].guessed = false;
}

static void measure_async_spans(struct row *row)
{
    if (row->intervals)
        row->wall = wall_time_of(row->intervals, row->shown.async_calls);
    interval_set_free(row->intervals);
    row->intervals = NULL;
}

/* Nothing is guessed for the time outside spans, and [all] is the sum of what the rows show. */
static void balance_estimates(struct rows *rows, uint32_t column)
{
    for (uint32_t row = 0; row < rows->rows.count; row++) {
        const struct row *about = rows_at(rows, row);
        struct row_estimate *estimate = rows_estimate(rows, row, column);
        double self = 0;
        if (about->shown.kind != ROW_UNIT) {
            estimate->total.thin_ns += estimate->total.unknown_ns;
            estimate->total.unknown_ns = estimate->self.unknown_ns = 0;
            continue;
        }
        if (rows_tallies(rows, row)[column].measured)
            estimate_value(&estimate->self, &self);
        uint32_t all = 2 * about->root + 1;
        rows_estimate(rows, all, column)->total.value += self - estimate->self.value;
    }
}

/* The command's totals have the calls that ran without a counter. Their row is scaled up for them, so
 * [outside] gives up as much. */
static void take_uncounted_from_outside(struct rows *rows, uint32_t row)
{
    const struct profile *profile = rows->profile;
    const struct row *about = rows_at(rows, row);
    const struct profile_pass *pass = rows_pass(rows, about);
    uint64_t countable = row_countable_calls(about);
    for (uint32_t column = COLUMN_TIME + 1; column < profile->metrics.count; column++) {
        const struct metric *metric = &profile->metrics.items[column];
        const struct tally *tally = &rows_tallies(rows, row)[column];
        if (!metric->sources || metric->on_some_devices || !pass->totals[column].sum.known ||
            pass->rotates[column] || tally->measured >= countable)
            continue;
        struct tally *outside = &rows_tallies(rows, 2 * about->root)[column];
        if (tally->measured)
            take_from(outside, (uint64_t)llround((double)tally->self * (double)(countable - tally->measured) /
                                                 (double)tally->measured));
        outside->guessed = true;
    }
}

/* Leaves `shown` with the row that is shown for each key. */
static void chain_passes(struct rows *rows, struct map *shown)
{
    for (uint32_t row = 0; row < rows->rows.count; row++) {
        const struct row *about = rows_at(rows, row);
        const struct node *node = &rows->profile->tree.nodes.items[about->node];
        if (about->shown.kind != ROW_UNIT && about->shown.kind != ROW_IDLE)
            continue;
        /* No unit's row is of the kind that is given to [idle] here. */
        uint64_t key = about->shown.kind == ROW_IDLE
                           ? tree_key(about->shown.group, 0, SPAN_ASSIST)
                           : row_key(rows, about->shown.group, node, shown_kind(node->kind));
        if (map_get(shown, key))
            chain(rows, map_get(shown, key) - 1, row);
        else
            map_put(shown, key, row + 1);
    }
}

static void link_parents(struct rows *rows, const struct map *shown)
{
    const struct node *nodes = rows->profile->tree.nodes.items;
    for (uint32_t number = 0; number < rows->rows.count; number++) {
        struct row *row = rows_at(rows, number);
        for (uint32_t above = nodes[row->node].parent; nodes[above].depth && row->shown.parent == NO_ROW;
             above = nodes[above].parent)
            row->shown.parent = row_of_spans(rows, shown, row->shown.group, &nodes[above]);
    }
}

void rows_build(struct rows *rows, const struct profile *profile, bool by_path, bool keeps_passes_apart)
{
    *rows = (struct rows){profile, by_path, keeps_passes_apart,
                          .row_of_node = heap_zeroed(profile->tree.nodes.count, sizeof(uint32_t))};
    VECTOR_EACH(root, &profile->roots)
        add_root(rows, root);
    struct map index = {0};
    const struct node *nodes = profile->tree.nodes.items;
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++)
        if (nodes[number].depth && nodes[number].calls > 0 && nodes[number].kind != SPAN_ASSIST)
            add_node(rows, row_of(rows, &index, number), number);
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++)
        if (nodes[number].calls > 0 && nodes[number].kind == SPAN_ASSIST)
            add_assists(rows, &index, number);
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++)
        if (nodes[number].kind == SPAN_SHARE)
            add_share(rows, &index, number);
    bool has_totals = !profile_divides_passes(profile);
    for (uint32_t row = 0; has_totals && row < rows->rows.count; row++)
        if (rows_at(rows, row)->shown.kind == ROW_UNIT && !rows_at(rows, row)->shown.device_calls)
            take_uncounted_from_outside(rows, row);
    VECTOR_EACH(root, &profile->roots)
        add_idle(rows, root);
    for (uint32_t row = 0; row < rows->rows.count; row++)
        measure_async_spans(rows_at(rows, row));
    VECTOR_EACH(column, &profile->tree.sites.columns)
        balance_estimates(rows, *column);
    if (profile->passes.count > 1) {
        map_free(&index);
        chain_passes(rows, &index);
    }
    if (by_path)
        link_parents(rows, &index);
    map_free(&index);
    packed_freeze(&rows->rows);
    packed_freeze(&rows->tallies);
}

void rows_free(struct rows *rows)
{
    VECTOR_EACH(row, &rows->owners)
        free(histogram_memory(&rows_at(rows, *row)->shown.durations));
    free(rows->owners.items);
    packed_free(&rows->rows);
    packed_free(&rows->tallies);
    free(rows->threads_measured.items);
    free(rows->estimates.items);
    free(rows->row_of_node);
}
